/* One page that holds its own data, style and script, and may load nothing. */
#include "export/profile_format.h"

#include "base/cleanup.h"
#include "base/embedded.h"
#include "export/profile_html_data.h"

EMBEDDED_FILE(page_head_html);
EMBEDDED_FILE(page_style_css);
EMBEDDED_FILE(page_body_html);
EMBEDDED_FILE(page_data_js);
EMBEDDED_FILE(page_text_js);
EMBEDDED_FILE(page_selection_js);
EMBEDDED_FILE(page_stack_tree_js);
EMBEDDED_FILE(page_paint_js);
EMBEDDED_FILE(page_flame_js);
EMBEDDED_FILE(page_time_axis_js);
EMBEDDED_FILE(page_activity_js);
EMBEDDED_FILE(page_counters_js);
EMBEDDED_FILE(page_function_sums_js);
EMBEDDED_FILE(page_function_table_js);
EMBEDDED_FILE(page_function_details_js);
EMBEDDED_FILE(page_controls_js);
EMBEDDED_FILE(page_main_js);

/* They run as one script, in this order. */
static const char *const scripts[] = {
    embedded_page_data_js,           embedded_page_text_js,
    embedded_page_selection_js,      embedded_page_stack_tree_js,
    embedded_page_paint_js,          embedded_page_flame_js,
    embedded_page_time_axis_js,      embedded_page_activity_js,
    embedded_page_counters_js,       embedded_page_function_sums_js,
    embedded_page_function_table_js, embedded_page_function_details_js,
    embedded_page_controls_js,       embedded_page_main_js,
};

int profile_write_html(const struct profile *profile, const struct profile_layout *layout,
                       struct output *output)
{
    CLEANUP(strbuf_free) struct strbuf out = {};

    strbuf_printf(&out, "%s<style>\n%s</style>\n%s", embedded_page_head_html,
                  embedded_page_style_css, embedded_page_body_html);
    strbuf_add_string(&out, "<script type=\"application/json\" id=\"data\">");
    page_add_data(&out, profile, layout);
    strbuf_add_string(&out, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        strbuf_add_string(&out, scripts[i]);
    strbuf_add_string(&out, "</script>\n</html>\n");
    return output_drain(output, &out);
}
