/* Random arithmetic expressions, and a parser and evaluator for them. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

enum {
    EXPRESSION_DEPTH = 6,
    EXPRESSION_SIZE = 8 << EXPRESSION_DEPTH
};

struct node {
    char operation;
    unsigned long value;
    struct node *left, *right;
};

static unsigned next_random(unsigned *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

/* Returns the end of what it wrote. */
static char *write_expression(char *out, unsigned *seed, int depth)
{
    if (depth == 0 || next_random(seed) % 8 == 0) {
        for (unsigned digits = 1 + next_random(seed) % 3; digits; digits--)
            *out++ = (char)('0' + next_random(seed) % 10);
        return out;
    }
    *out++ = '(';
    out = write_expression(out, seed, depth - 1);
    *out++ = "+-*/"[next_random(seed) % 4];
    out = write_expression(out, seed, depth - 1);
    *out++ = ')';
    return out;
}

static struct node *new_node(struct node value)
{
    struct node *node = malloc(sizeof(*node));
    *node = value;
    return node;
}

static bool skip(const char **text, char expected)
{
    if (**text != expected)
        return false;
    ++*text;
    return true;
}

static struct node *parse_sum(const char **text);

static struct node *parse_operand(const char **text)
{
    if (skip(text, '(')) {
        struct node *inner = parse_sum(text);
        skip(text, ')');
        return inner;
    }
    unsigned long value = 0;
    while (**text >= '0' && **text <= '9')
        value = value * 10 + *(*text)++ - '0';
    return new_node((struct node){.value = value});
}

static struct node *parse_product(const char **text)
{
    struct node *left = parse_operand(text);
    while (skip(text, '*') || skip(text, '/')) {
        char operation = (*text)[-1];
        left = new_node((struct node){operation, 0, left, parse_operand(text)});
    }
    return left;
}

static struct node *parse_sum(const char **text)
{
    struct node *left = parse_product(text);
    while (skip(text, '+') || skip(text, '-')) {
        char operation = (*text)[-1];
        left = new_node((struct node){operation, 0, left, parse_product(text)});
    }
    return left;
}

static unsigned long evaluate(const struct node *node)
{
    if (!node->operation)
        return node->value;
    unsigned long left = evaluate(node->left), right = evaluate(node->right);
    switch (node->operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return right ? left / right : 0;
    }
}

static void free_tree(struct node *node)
{
    if (node->operation) {
        free_tree(node->left);
        free_tree(node->right);
    }
    free(node);
}

static unsigned long calculate(const char *text)
{
    struct node *tree = parse_sum(&text);
    unsigned long value = evaluate(tree);
    free_tree(tree);
    return value;
}
