/* Errors are values. A function that can fail returns NULL or an error that the caller owns. */
#pragma once

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
    int errnum;    /* The errno behind it, or 0. */
    char *message; /* One line: what failed, on what, and what to do. May hold untrusted text. */
};

__attribute__((format(printf, 1, 2), returns_nonnull)) struct error *error_new(const char *format,
                                                                               ...);

/* As error_new, followed by ": " and the text of the current errno. */
__attribute__((format(printf, 1, 2), returns_nonnull)) struct error *error_errno(const char *format,
                                                                                 ...);

/* Puts the formatted text and ": " before the message. Passes NULL through. */
__attribute__((format(printf, 2, 3))) struct error *error_prefix(struct error *error,
                                                                 const char *format, ...);

/* Stores `error` in `*first` unless that holds one already, and frees it otherwise. */
void error_keep_first(struct error **first, struct error *error);

/* Accepts NULL. */
void error_free(struct error *error);

/* Returns from the enclosing function if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)
