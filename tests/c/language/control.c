/* Computed goto, switches of every shape, and loops with two entries. */
#include "../check.h"

APART int interpret(const unsigned char *code) {
    static const void *const handlers[] = {&&add, &&twice, &&stop};
    int value = 0;
    goto *handlers[*code++];
add:
    value += *code++;
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
stop:
    return value;
}

int calls;
APART int note(int value) { return calls++, value; }

APART int classify(long long x) {
    switch (x) {
    case -1: return note(1);
    case 3: case 7: case 11: case 30: return note(2);
    case 100: note(0); /* falls through */
    case 101: return note(3) + 1;
    case 102: return note(5) * 2;
    case 103: return note(6) - 9;
    case 105: return note(7) ^ 1;
    case 1LL << 32 | 100: return note(8) << 4;
    default: return 0;
    }
}

APART void copy(char *to, const char *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--rounds);
    }
}

int main(void) {
    CHECK(interpret(hide((const unsigned char *)"\0\5\1\0\1\1\2")) == 22);
    int sum = 0;
    for (int x = hide(-3); x < 110; x++) sum += classify(x);
    CHECK(sum == 30 && calls == 11 && classify(hide(1LL << 32 | 100)) == 128 && !classify(hide(1LL << 32 | 3)));
    char text[8] = "-------";
    copy(text, "abcdefg", hide(6));
    CHECK(text[0] == 'a' && text[5] == 'f' && text[6] == '-');
}
