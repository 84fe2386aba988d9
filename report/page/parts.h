/* The parts of the page's JSON. Each adds some members to its top object. The script that is named
 * here reads them, and says what the fields of their rows are. */
#pragma once

#include "report/diff/diff.h"
#include "report/page/data.h"

/* Gives the listed functions the first rows, in the order of the flat profile. */
void page_number_functions(struct page_data *data);

/* For profile.js. It comes last, since the other parts add rows. */
void page_put_functions(struct page_data *data);

/* For figures.js: the edges, the weights, and the trees of those that are not made of samples. */
MUST_CHECK struct error *page_put_paths(struct page_data *data, bool is_diff);

/* For tracks.js and samples.js. */
MUST_CHECK struct error *page_put_samples(struct page_data *data, bool with_timeline);

/* For call_charts.js: crashes and slow calls. */
MUST_CHECK struct error *page_put_calls(struct page_data *data);

/* For growth.js and list_pane.js. */
MUST_CHECK struct error *page_put_heap(struct page_data *data);

/* For source.js. */
void page_put_sources(struct page_data *data);

/* For diff.js. */
MUST_CHECK struct error *page_put_diff(struct page_data *data, const struct diff *diff);
