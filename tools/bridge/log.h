/* SPDX-License-Identifier: MIT */
/* What a route's process says on standard error. */
#ifndef WEIR_BRIDGE_LOG_H
#define WEIR_BRIDGE_LOG_H

/* Puts @name, which must last, in front of every line. */
void log_as(const char *name);
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
/* The same trouble is reported at most once a minute. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
/* For good news: says it the first time, and after each report of trouble. */
__attribute__((format(printf, 1, 2))) void reassure(const char *format, ...);

#endif /* WEIR_BRIDGE_LOG_H */
