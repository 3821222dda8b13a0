/* Character classes of the C locale. The definitions here are for inlining only. */
#ifndef _CTYPE_H
#define _CTYPE_H

#ifndef __CTYPE
#define __CTYPE extern __inline__ __attribute__((__gnu_inline__))
#endif

__CTYPE int isascii(int __c) { return (unsigned)__c < 128; }
__CTYPE int isdigit(int __c) { return (unsigned)__c - '0' < 10; }
__CTYPE int islower(int __c) { return (unsigned)__c - 'a' < 26; }
__CTYPE int isupper(int __c) { return (unsigned)__c - 'A' < 26; }
__CTYPE int isalpha(int __c) { return islower(__c | 32); }
__CTYPE int isalnum(int __c) { return isalpha(__c) || isdigit(__c); }
__CTYPE int isxdigit(int __c) { return isdigit(__c) || ((unsigned)__c | 32) - 'a' < 6; }
__CTYPE int isblank(int __c) { return __c == ' ' || __c == '\t'; }
__CTYPE int isspace(int __c) { return __c == ' ' || (unsigned)__c - '\t' < 5; }
__CTYPE int iscntrl(int __c) { return (unsigned)__c < ' ' || __c == 127; }
__CTYPE int isprint(int __c) { return (unsigned)__c - ' ' < 95; }
__CTYPE int isgraph(int __c) { return (unsigned)__c - '!' < 94; }
__CTYPE int ispunct(int __c) { return isgraph(__c) && !isalnum(__c); }
__CTYPE int toascii(int __c) { return __c & 127; }
__CTYPE int tolower(int __c) { return isupper(__c) ? __c + 32 : __c; }
__CTYPE int toupper(int __c) { return islower(__c) ? __c - 32 : __c; }

#endif
