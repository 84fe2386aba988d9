#include "launcher/replay/values.h"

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

static uint8_t *put_symbol(uint8_t *at, const char *symbol)
{
    size_t size = values_put_text_size(&at, strlen(symbol), SIZE_MAX, false);
    return mempcpy(at, symbol, size);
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
    bool is_function = value_form_of(id) == FORM_FUNCTION;
    const char *symbol = is_function ? symbol_at(shadow, payload[0]) : NULL;
    if (is_function && !symbol)
        return;
    struct value_output output = values_begin_output(shadow);
    output.at = symbol ? put_symbol(output.at, symbol) : values_put_payload(output.at, id, payload);
    output.fetches++;
    position_write_fetch(&shadow->at, id, frames_at_top(shadow->at.top));
    values_end_output(shadow, output);
}
