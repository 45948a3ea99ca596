/* Provides a doubly linked list whose links lie inside its items. Zeroed memory is an empty list.
 */
#ifndef RUNTIME_BASE_LIST_H
#define RUNTIME_BASE_LIST_H

#include <stddef.h>

typedef struct list_link {
    struct list_link *next, *previous;
} list_link;

typedef struct linked_list {
    list_link *first, *last;
} linked_list;

static inline void *list_item_at(list_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* Gives the item of `type` whose `member` is `link`, or NULL if that is NULL. */
#define LIST_ITEM(link, type, member) ((type *)list_item_at(link, offsetof(type, member)))

static inline void list_prepend(linked_list *list, list_link *link)
{
    *link = (list_link){.next = list->first};
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
}

static inline void list_append(linked_list *list, list_link *link)
{
    *link = (list_link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_remove(linked_list *list, list_link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

#endif
