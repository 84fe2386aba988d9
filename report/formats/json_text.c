#include "report/formats/json_text.h"

#include <json.h>

#include "base/array.h"
#include "base/text.h"

#define LESS_THAN "\\u003c"

char *json_text(const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    json_object *string = json_object_new_string(printable);
    const char *at = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
    ARRAY(char) quoted = {0};
    for (const char *stop; (stop = strchr(at, '<')); at = stop + 1) {
        array_append(&quoted, at, (size_t)(stop - at));
        array_append(&quoted, LESS_THAN, strlen(LESS_THAN));
    }
    array_append(&quoted, at, strlen(at) + 1);
    json_object_put(string);
    return quoted.items;
}
