/* The words and signs of an expression. */
#ifndef PGTALLY_RUNNER_SCRIPT_TOKEN_H
#define PGTALLY_RUNNER_SCRIPT_TOKEN_H

#include "runner/script/source.h"

enum token_kind {
    TOKEN_END, /* of the meta-command; its text is empty */
    TOKEN_INTEGER,
    TOKEN_DOUBLE,
    TOKEN_VARIABLE, /* its text includes the colon */
    TOKEN_WORD,
    TOKEN_SIGN, /* an operator, punctuation or any stray character */
};

struct token {
    enum token_kind kind;
    struct span text;
};

/* The first token at or after `at`. */
struct token token_at(const char *at);

static inline struct token token_after(struct token token)
{
    return token_at(token.text.start + token.text.length);
}

#endif
