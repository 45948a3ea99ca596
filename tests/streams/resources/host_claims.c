/* Tests what a host copy in progress holds up. The copy is stopped half way, by a page of the
 * caller's memory that faults until the test lets it go. */
#include "tests/support/fixture.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct stopped_copy {
    fixture f;
    millrace_buffer buffer; /* of fives: two pages that are copied, and then BYTES that are not */
    bool writes;
    uint32_t *words;
    size_t size;
    pthread_t thread;
    sem_t stopped, resumed;
    atomic_bool has_resumed;
} stopped_copy;

static stopped_copy copy;

static void stop_on_fault(int signal)
{
    (void)signal;
    sem_post(&copy.stopped);
    sem_wait(&copy.resumed);
}

static void *run_copy(void *unused)
{
    OK(copy.writes ? millrace_buffer_write(copy.buffer, 0, copy.words, copy.size)
                   : millrace_buffer_read(copy.buffer, 0, copy.words, copy.size));
    return unused;
}

/* A write brings zeros. */
static void start_copy(bool writes)
{
    copy = (stopped_copy){.f = fixture_open(), .writes = writes};
    copy.size = 2 * (size_t)sysconf(_SC_PAGESIZE);
    OK(millrace_buffer_create(copy.f.device,
                              MILLRACE_DESC(millrace_buffer_desc, .size = copy.size + BYTES,
                                            .memory = MILLRACE_MEMORY_READBACK),
                              &copy.buffer));
    OK(millrace_fill(copy.f.stream, copy.buffer, 0, MILLRACE_WHOLE, &(uint32_t){5}, 4));
    copy.words = mmap(NULL, copy.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect((char *)copy.words + copy.size / 2, copy.size / 2, PROT_NONE), 0);
    sem_init(&copy.stopped, 0, 0);
    sem_init(&copy.resumed, 0, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_on_fault}, NULL);
    copy.thread = start_thread(run_copy, NULL);
    sem_wait(&copy.stopped);
}

static void finish_copy(void)
{
    ck_assert_int_eq(mprotect(copy.words, copy.size, PROT_READ | PROT_WRITE), 0);
    atomic_store(&copy.has_resumed, true);
    sem_post(&copy.resumed);
    join_thread(copy.thread);
}

TEST_REPEATED(a_host_copy_holds_up_no_work_on_other_bytes, 2)
{
    start_copy(_i);
    uint32_t words[WORDS];
    OK(launch_on(copy.f.stream, copy.f.add, millrace_slice(copy.buffer, copy.size, BYTES), 1));
    OK(millrace_buffer_read(copy.buffer, copy.size, words, BYTES));
    EXPECT_ARRAY(words, WORDS, 6);
    if (!copy.writes) { /* Two reads of the same bytes do not conflict either. */
        OK(millrace_buffer_read(copy.buffer, 0, words, BYTES));
        EXPECT_ARRAY(words, WORDS, 5);
    }
    finish_copy();
    fixture_close(&copy.f);
}
END_TEST

/* Each of these changes the last word that is copied, and cannot finish before the copy does. */

static void *launch_on_the_end(void *unused)
{
    OK(launch_on(copy.f.stream, copy.f.add, millrace_slice(copy.buffer, copy.size - BYTES, BYTES),
                 9));
    OK(millrace_stream_synchronize(copy.f.stream));
    ck_assert(atomic_load(&copy.has_resumed));
    return unused;
}

static void *write_to_the_end(void *unused)
{
    OK(millrace_buffer_write(copy.buffer, copy.size - 4, &(uint32_t){9}, 4));
    ck_assert(atomic_load(&copy.has_resumed));
    return unused;
}

TEST_REPEATED(work_on_the_same_bytes_follows_a_host_copy, 4)
{
    bool launches = _i / 2;
    start_copy(_i % 2);
    pthread_t rival = start_thread(launches ? launch_on_the_end : write_to_the_end, NULL);
    usleep(300000); /* A rival that did not wait would be done by now. */
    finish_copy();
    join_thread(rival);
    EXPECT_ARRAY(copy.words, copy.size / 4, copy.writes ? 0 : 5);
    uint32_t last;
    OK(millrace_buffer_read(copy.buffer, copy.size - 4, &last, 4));
    ck_assert_uint_eq(last, launches && !copy.writes ? 14 : 9);
    fixture_close(&copy.f);
}
END_TEST
