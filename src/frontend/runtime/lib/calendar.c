/* Dates in the Gregorian calendar. Local time is UTC. */
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { DAY = 24 * 60 * 60, DAYS_IN_400_YEARS = 146097, THURSDAY = 4 };

static const char *const weekdays[] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};

static long long floor_divide(long long a, int b) { return a / b - (a % b < 0); }

/* The days from 1970 to the start of a month, which may lie outside 0 to 11. */
static long long days_before(long long year, int month) {
    /* With the year starting in March, the leap day comes last. */
    long long years = floor_divide(month - 2LL, 12), since_march = month - 2LL - 12 * years;
    year += years;
    long long leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return 365 * year + leap_days + (153 * since_march + 2) / 5 - 719468;
}

struct tm *gmtime_r(const time_t *time, struct tm *date) {
    long long days = floor_divide(*time, DAY), year = 1972 + floor_divide(days * 400, DAYS_IN_400_YEARS);
    int seconds = *time - days * DAY, month = 11;
    while (days_before(year, 0) > days) year--;
    while (days_before(year, month) > days) month--;
    *date = (struct tm){
        .tm_sec = seconds % 60,
        .tm_min = seconds / 60 % 60,
        .tm_hour = seconds / 3600,
        .tm_mday = days - days_before(year, month) + 1,
        .tm_mon = month,
        .tm_year = year - 1900,
        .tm_wday = (days % 7 + 7 + THURSDAY) % 7,
        .tm_yday = days - days_before(year, 0),
    };
    return date;
}

struct tm *localtime_r(const time_t *time, struct tm *date) { return gmtime_r(time, date); }

struct tm *gmtime(const time_t *time) {
    static struct tm date;
    return gmtime_r(time, &date);
}

struct tm *localtime(const time_t *time) { return gmtime(time); }

time_t mktime(struct tm *date) {
    long long days = days_before(1900LL + date->tm_year, date->tm_mon) + date->tm_mday - 1;
    time_t time = ((days * 24 + date->tm_hour) * 60 + date->tm_min) * 60 + date->tm_sec;
    gmtime_r(&time, date);
    return time;
}

/* The format that a conversion abbreviates, if it does. */
static const char *expansion(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %T %Y";
    case 'D': case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'R': return "%H:%M";
    case 'T': case 'X': return "%H:%M:%S";
    case 'n': return "\n";
    case 't': return "\t";
    case 'z': return "+0000";
    case 'Z': return "UTC";
    default: return NULL;
    }
}

static size_t convert(char *text, char letter, const struct tm *date) {
    const char *weekday = weekdays[(unsigned)date->tm_wday % 7], *month = months[(unsigned)date->tm_mon % 12];
    switch (letter) {
    case 'a': return sprintf(text, "%.3s", weekday);
    case 'A': return sprintf(text, "%s", weekday);
    case 'b': return sprintf(text, "%.3s", month);
    case 'B': return sprintf(text, "%s", month);
    case 'd': return sprintf(text, "%02d", date->tm_mday);
    case 'e': return sprintf(text, "%2d", date->tm_mday);
    case 'H': return sprintf(text, "%02d", date->tm_hour);
    case 'I': return sprintf(text, "%02d", (date->tm_hour + 11) % 12 + 1);
    case 'j': return sprintf(text, "%03d", date->tm_yday + 1);
    case 'm': return sprintf(text, "%02d", date->tm_mon + 1);
    case 'M': return sprintf(text, "%02d", date->tm_min);
    case 'p': return sprintf(text, date->tm_hour < 12 ? "AM" : "PM");
    case 'S': return sprintf(text, "%02d", date->tm_sec);
    case 'w': return sprintf(text, "%d", date->tm_wday);
    case 'y': return sprintf(text, "%02d", (date->tm_year % 100 + 100) % 100);
    case 'Y': return sprintf(text, "%d", date->tm_year + 1900);
    default: return sprintf(text, letter == '%' ? "%c" : "%%%c", letter);
    }
}

size_t strftime(char *text, size_t size, const char *format, const struct tm *date) {
    size_t length = 0;
    for (; *format; format++) {
        char part[96];
        size_t added = 1;
        if (*format != '%' || !format[1]) part[0] = *format;
        else if (expansion(*++format)) added = strftime(part, sizeof part, expansion(*format), date);
        else added = convert(part, *format, date);
        if (length + added >= size) return 0;
        memcpy(text + length, part, added);
        length += added;
    }
    if (size) text[length] = 0;
    return length;
}

char *asctime(const struct tm *date) {
    static char text[32];
    return strftime(text, sizeof text, "%c\n", date) ? text : NULL;
}

char *ctime(const time_t *time) { return asctime(localtime(time)); }
