#include "report/page/boxes.h"

#define MOST_BOXES 2000
#define MOST_VALUED 200
#define DEEPEST 200

struct open_box {
    size_t index;
    size_t last_child; /* Or 0. */
    uint64_t number;   /* How many calls began before it. */
    bool is_wanted;
};

static void cut_list(struct boxes *boxes, size_t count)
{
    while (boxes->list.count > count)
        free(boxes->list.items[--boxes->list.count].label);
}

static void enter(struct boxes *boxes, const struct call_event *event)
{
    uint32_t function = boxes->profile->arcs.items[event->arc].callee;
    array_push(&boxes->open,
               (struct open_box){boxes->list.count, 0, boxes->calls,
                                 .is_wanted = boxes->calls < boxes->first_few ||
                                              (event->values && boxes->valued++ < MOST_VALUED)});
    array_push(&boxes->list,
               (struct box){function, boxes->first_depth + (uint32_t)boxes->open.count - 1,
                            .edge = call_edge_word(call_edge_of(event)), .timed = event->timed,
                            .start_ns = event->ns});
    boxes->calls++;
}

/* Makes the box at `index`, and all after it, part of a run. */
static void join_run(struct boxes *boxes, size_t index, struct open_box *caller, uint64_t inner)
{
    struct box call = boxes->list.items[index];
    cut_list(boxes, index);
    if (!caller->last_child || !boxes->list.items[caller->last_child].run) {
        caller->last_child = index;
        array_push(&boxes->list, call);
    }
    struct box *run = &boxes->list.items[caller->last_child];
    run->run++;
    run->inner += inner;
    run->function = run->function == call.function ? call.function : NO_INDEX;
    run->timed &= call.timed;
    run->end_ns = call.end_ns;
}

static void leave(struct boxes *boxes, const struct call_event *event)
{
    struct open_box open = boxes->open.items[--boxes->open.count];
    struct open_box *caller = boxes->open.count ? array_last(&boxes->open) : NULL;
    struct box *box = &boxes->list.items[open.index];
    uint64_t inner = boxes->calls - open.number - 1;
    box->timed &= event->timed && !boxes->profile->functions.items[box->function].count_only;
    box->end_ns = event->ns;
    box->edge = call_edge_word(call_edge_of(event)) ?: box->edge;
    bool is_weighty = inner >= boxes->least_calls ||
                      (box->timed && box->end_ns - box->start_ns >= boxes->least_ns);
    bool has_room = open.index < MOST_BOXES && boxes->open.count < DEEPEST;
    if (caller && !(has_room && (open.is_wanted || is_weighty))) {
        join_run(boxes, open.index, caller, inner);
        return;
    }
    if (event->values) {
        struct call_label label = call_label_end(call_label_begin(boxes->profile, event), event);
        boxes->labels.profile = boxes->profile;
        box->label = memory_string(call_label_text(&boxes->labels, &label, SIZE_MAX));
    }
    if (caller) {
        caller->last_child = open.index;
        caller->is_wanted = true;
    }
}

void boxes_add(struct boxes *boxes, const struct call_event *event)
{
    if (event_enters(event))
        enter(boxes, event);
    else
        leave(boxes, event);
}

void boxes_clear(struct boxes *boxes)
{
    cut_list(boxes, 0);
    boxes->calls = boxes->valued = 0;
}

void boxes_put(struct boxes *boxes, struct page_data *data)
{
    data_open(data, '[');
    array_each(box, &boxes->list) {
        data_open(data, '[');
        DATA_NUMBERS(data, box->function == NO_INDEX ? ROW_OTHER : data_row(data, box->function),
                     box->depth, box->run, box->inner);
        data_figure(data, box->timed, box->start_ns - boxes->list.items->start_ns);
        data_figure(data, box->timed, box->end_ns - box->start_ns);
        data_text(data, box->label);
        data_text(data, box->edge);
        data_close(data, ']');
    }
    data_close(data, ']');
    boxes_clear(boxes);
    array_free(&boxes->list);
    array_free(&boxes->open);
    label_writer_free(&boxes->labels);
}
