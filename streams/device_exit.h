/* Declares what happens to the devices that are still open when the program exits. */
#ifndef STREAMS_DEVICE_EXIT_H
#define STREAMS_DEVICE_EXIT_H

/* Call this once, after the first device has been created, and so after the driver has registered
 * most of its own exit handlers. */
void device_exit_register(void);

#endif
