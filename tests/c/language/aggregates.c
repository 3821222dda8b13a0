/* Structs by value, packed members, bit-fields, and initial values that hold addresses. */
#include "../check.h"
#include <stdint.h>
#include <string.h>

struct small { char a; short b; };
struct two { int a, b; };
struct large { long long a; double b; char c[21]; };
struct __attribute__((packed)) packed { char tag; int *pointer; uint64_t wide; int16_t half; };
struct bits { unsigned a : 3; int b : 13; uint64_t c : 41; int d : 1; };

int cells[4] = {1, 2, 3, 4};
struct packed initial = {'x', &cells[2], 0x1122334455667788, -2};

APART struct small bump(struct small s) { return (struct small){s.a + 1, s.b - 1}; }
APART struct two swap(struct two t) { return (struct two){t.b, t.a}; }
APART struct large change(struct large l) {
    l.a *= 3, l.b /= 2, l.c[20]++;
    return l;
}
APART void rewrite(struct packed *p) { p->pointer++, p->wide += 0xffffffff, p->half *= 100; }
APART void count(struct bits *b) { b->a++, b->b -= 5000, b->c <<= 9, b->d = -1; }

int main(void) {
    struct small s = bump((struct small){hide(7), hide(-300)});
    CHECK(s.a == 8 && s.b == -301);
    struct two t = swap((struct two){hide(1), hide(2)});
    CHECK(t.a == 2 && t.b == 1);
    struct large before = {hide(1LL << 40), hide(5.0), "abcdefghijklmnopqrst"}, after = change(before);
    CHECK(before.a == 1LL << 40 && after.a == 3LL << 40 && after.b == 2.5 && after.c[20] == 1);
    CHECK(!memcmp(before.c, after.c, 20));
    rewrite(hide(&initial));
    CHECK(initial.tag == 'x' && *initial.pointer == 4 && initial.wide == 0x1122334555667787 && initial.half == -200);
    struct bits b = {7, 1000, 0x1ffffffffull, 0};
    count(hide(&b));
    CHECK(b.a == 0 && b.b == -4000 && b.c == 0x1fffffffe00 && b.d == -1);
}
