/* Pointer chasing with stores along the way: links, keys and totals differ only by type or by field. */
#include "list.h"
#include <stddef.h>

enum { MAX_LEVELS = 32 };

void list_update(struct node *head, struct totals *totals) {
    for (struct node *node = head; node; node = node->next) {
        totals->count++;
        totals->key_sum += node->key;
        if (node->next) totals->descents += node->next->key < node->key;
        node->visits++;
        node->key = node->key * 1664525 + 1013904223;
    }
}

static struct node *merge(struct node *a, struct node *b) {
    struct node *head, **tail = &head;
    while (a && b) {
        if (b->key < a->key) *tail = b, tail = &b->next, b = b->next;
        else *tail = a, tail = &a->next, a = a->next;
    }
    *tail = a ? a : b;
    return head;
}

/* Bottom-up merge sort. Level k holds a sorted run of 2^k nodes or nothing, like a binary counter. */
struct node *list_sort(struct node *head) {
    struct node *levels[MAX_LEVELS] = {NULL};
    while (head) {
        struct node *run = head, **level = levels;
        head = head->next, run->next = NULL;
        for (; *level; *level++ = NULL) run = merge(*level, run);
        *level = run;
    }
    for (int k = 0; k < MAX_LEVELS; k++) head = merge(levels[k], head);
    return head;
}
