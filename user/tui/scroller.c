#include "tui/scroller.h"

#include <sys/ttydefaults.h>

#include "base/macros.h"

static size_t less(size_t value, size_t amount)
{
    return value - LESSER(value, amount);
}

bool scroller_move(struct scroller *scroller, int key, size_t count)
{
    size_t page = GREATER(scroller->height, 1), step = screen_columns() / 4 + 1;

    switch (key) {
    case SCREEN_UP:
    case CTRL('P'):
        scroller->selected = less(scroller->selected, 1);
        break;
    case SCREEN_DOWN:
    case CTRL('N'):
        scroller->selected++;
        break;
    case SCREEN_PAGE_UP:
    case CTRL('B'):
        scroller->selected = less(scroller->selected, page);
        scroller->top = less(scroller->top, page);
        break;
    case SCREEN_PAGE_DOWN:
    case CTRL('F'):
    case ' ':
        scroller->selected += page;
        scroller->top += page;
        break;
    case SCREEN_HOME:
        scroller->selected = scroller->left = 0;
        break;
    case SCREEN_END:
        scroller->selected = count;
        break;
    case SCREEN_LEFT:
        scroller->left = less(scroller->left, step);
        break;
    case SCREEN_RIGHT:
        if (scroller->left + screen_columns() < scroller->widest)
            scroller->left = LESSER(scroller->left + step, scroller->widest - screen_columns());
        break;
    default:
        return false;
    }
    scroller->selected = LESSER(scroller->selected, less(count, 1));
    return true;
}

void scroller_fit(struct scroller *scroller, size_t count, size_t height)
{
    scroller->height = height;
    scroller->widest = 0;
    scroller->selected = LESSER(scroller->selected, less(count, 1));
    scroller->top = LESSER(scroller->top, less(count, height));
    scroller->top = LESSER(scroller->top, scroller->selected);
    scroller->top = GREATER(scroller->top, less(scroller->selected + 1, GREATER(height, 1)));
}

void scroller_draw_line(struct scroller *scroller, size_t row, enum screen_style style,
                        const char *text)
{
    size_t width = screen_line(row, style, text, scroller->left);

    scroller->widest = GREATER(scroller->widest, width);
}
