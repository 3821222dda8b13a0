/* Scaling a decimal number by powers of two and rounding it, exactly and with 32-bit arithmetic. */
#include <bits/decimal.h>

/* Ten times 2^28 still fits in a word, and 2^28 has DECIMAL_GROWTH digits. */
enum { MAX_SHIFT = 28 };

static void shift_right(struct decimal *number, int bits) {
    int read = 0, written = 0;
    for (unsigned rest = 0; read < number->count || rest; read++) {
        if (written == DECIMAL_DIGITS) {
            number->truncated = 1;
            break;
        }
        rest = rest * 10 + (read < number->count ? number->digits[read] - '0' : 0);
        if (written || rest >> bits) number->digits[written++] = '0' + (rest >> bits);
        else number->point--;
        rest &= (1u << bits) - 1;
    }
    number->count = written;
}

static void shift_left(struct decimal *number, int bits) {
    char *digits = number->digits, *end = digits + number->count + DECIMAL_GROWTH, *start = end;
    unsigned carry = 0;
    for (int read = number->count - 1; read >= 0 || carry; read--, carry /= 10) {
        if (read >= 0) carry += (unsigned)(digits[read] - '0') << bits;
        *--start = '0' + carry % 10;
    }
    number->point += end - start - number->count;
    for (number->count = 0; start != end; start++) {
        if (number->count < DECIMAL_DIGITS) digits[number->count++] = *start;
        else number->truncated |= *start != '0';
    }
}

static void trim(struct decimal *number) {
    while (number->count && number->digits[number->count - 1] == '0') number->count--;
}

void __decimal_scale(struct decimal *number, int bits) {
    for (trim(number); bits && number->count; trim(number)) {
        int step = bits > MAX_SHIFT ? MAX_SHIFT : bits < -MAX_SHIFT ? -MAX_SHIFT : bits;
        if (step > 0) shift_left(number, step);
        else shift_right(number, -step);
        bits -= step;
    }
}

void __decimal_round(struct decimal *number, int count) {
    if (count >= number->count) return;
    char *digits = number->digits;
    int up = count >= 0 && digits[count] >= '5';
    if (up && digits[count] == '5' && count + 1 == number->count && !number->truncated)
        up = count > 0 && digits[count - 1] & 1;
    if (count < 0) count = 0;
    if (up) {
        while (count && digits[count - 1] == '9') count--;
        if (count) digits[count - 1]++;
        else digits[count++] = '1', number->point++;
    }
    number->count = count;
    trim(number);
}
