#include "launcher/replay/values.h"

#include <sys/param.h>

uint8_t *values_put_text(uint8_t *at, const void *text, size_t size, size_t available, bool is_cut)
{
    size_t kept = MIN(MIN(size, available), VALUE_MAX_TEXT);
    return mempcpy(values_put_number(at, kept * 2 + (is_cut || kept < size)), text, kept);
}

/* The symbol of the function that starts at `address`, or NULL. */
static const char *symbol_at(const struct shadow_stack *shadow, target_addr address)
{
    const struct mapping *mapping = code_map_find(shadow->space->code, address);
    if (!mapping || !mapping->module)
        return NULL;
    size_t count;
    const struct image_function *functions = image_functions(mapping->module->image, &count);
    uint32_t index = image_function_at(mapping->module->image, address - mapping->bias);
    return index != NO_INDEX && functions[index].address == address - mapping->bias
               ? functions[index].symbol
               : NULL;
}

static void write_symbol(struct shadow_stack *shadow, uint32_t id, const char *symbol)
{
    uint8_t *start = shadow->values.items + shadow->values.count;
    shadow->values.count +=
        (size_t)(values_put_text(start, symbol, strlen(symbol), SIZE_MAX, false) - start);
    position_write_fetch(&shadow->at, shadow, id);
}

/* Frames above the event's are those of calls that ended unseen. With no frame at its stack
 * pointer, the call began before the probes and was not found. */
void shadow_on_fetch(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload)
{
    uint32_t id = event_id_of(head), stack = stack_of_event(head);
    if (!value_count_of(id) || !event_is_fetch(head))
        return;
    shadow_pop_through(shadow, stack - 1);
    if (shadow->at.top->stack != stack)
        return;
    if (shadow->at.returns > TOKEN_MAX_RETURNS)
        shadow_write_operation(shadow, TOKEN_NOTHING);
    shadow_reserve(shadow, 2);
    array_reserve(&shadow->values, VALUES_MAX_GROWTH);
    const char *symbol = value_form_of(id) == FORM_FUNCTION ? symbol_at(shadow, payload[0]) : NULL;
    if (symbol)
        write_symbol(shadow, id, symbol);
    else if (value_form_of(id) != FORM_FUNCTION)
        position_write_values(&shadow->at, shadow, id, payload);
}
