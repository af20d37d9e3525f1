#include "bench/command/plot.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/common/files.h"
#include "tools/common/text.h"

/* The picture, and the edges of the chart in it. */
enum { WIDTH = 800, HEIGHT = 460, LEFT = 76, RIGHT = 760, TOP = 104, BOTTOM = 400, TICKS = 6 };

#define INK "#24292f"
#define GRID "#e1e4e8"
#define CURVE "#0969da"
#define MARK "#bc4c00"

typedef struct chart {
    FILE *svg;
    arena *memory;
    const sweep *data;
    double tick_seconds, top_seconds;
} chart;

static double x_of(const chart *self, int64_t extent)
{
    const clika_dim_domain *domain = &self->data->swept->domain;
    return LEFT + (RIGHT - LEFT) * ratio((double)(extent - domain->min), (double)(domain->max - domain->min));
}

static double y_of(const chart *self, double seconds)
{
    return BOTTOM - (BOTTOM - TOP) * seconds / self->top_seconds;
}

/* The least of 1, 2 and 5 times a power of ten that covers span in TICKS steps. */
static double tick_spacing(double span)
{
    double least = span / TICKS;
    double power = pow(10, floor(log10(least)));
    if (power >= least)
        return power;
    if (2 * power >= least)
        return 2 * power;
    return 5 * power >= least ? 5 * power : 10 * power;
}

static void draw_text(const chart *self, double x, double y, const char *attributes, const char *text)
{
    fprintf(self->svg, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (const char *at = printable(self->memory, text); *at; at++) {
        if (strchr("<>&", *at))
            fprintf(self->svg, "&#%d;", *at);
        else
            fputc(*at, self->svg);
    }
    fputs("</text>\n", self->svg);
}

static void draw_line(const chart *self, double x1, double y1, double x2, double y2, const char *attributes)
{
    fprintf(self->svg, "<line x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f' %s/>\n", x1, y1, x2, y2, attributes);
}

static void draw_time_axis(const chart *self)
{
    bool brief = self->top_seconds < 1e-3;
    for (long tick = 0; tick <= lround(self->top_seconds / self->tick_seconds); tick++) {
        double seconds = (double)tick * self->tick_seconds;
        double y = y_of(self, seconds);
        draw_line(self, LEFT, y, RIGHT, y, tick ? "stroke='" GRID "'" : "stroke='" INK "'");
        draw_text(self, LEFT - 8, y + 4, "text-anchor='end'",
                  arena_format(self->memory, "%g %s", seconds * (brief ? 1e6 : 1e3), brief ? "us" : "ms"));
    }
}

static void draw_extent_axis(const chart *self)
{
    const clika_dim_domain *domain = &self->data->swept->domain;
    int64_t spacing = (int64_t)tick_spacing(fmax((double)(domain->max - domain->min), TICKS));
    for (int64_t tick = domain->min / spacing; tick <= domain->max / spacing; tick++) {
        if (tick * spacing < domain->min)
            continue;
        double x = x_of(self, tick * spacing);
        draw_line(self, x, BOTTOM, x, BOTTOM + 5, "stroke='" INK "'");
        draw_text(self, x, BOTTOM + 20, "text-anchor='middle'", count_text(self->memory, tick * spacing));
    }
    draw_text(self, (LEFT + RIGHT) / 2.0, BOTTOM + 44, "text-anchor='middle'", self->data->swept->name);
}

/* A mark between the ends stands taller, so that its label clears theirs. */
static void draw_mark(const chart *self, int64_t extent)
{
    const char *marks = sweep_marks(self->memory, self->data, extent);
    if (!*marks)
        return;
    double x = x_of(self, extent);
    double top = strcmp(marks, "opt") == 0 ? TOP - 24 : TOP - 6;
    draw_line(self, x, top, x, BOTTOM, "stroke='" MARK "' stroke-dasharray='4 4'");
    draw_text(self, x, top - 5, "text-anchor='middle' fill='" MARK "'",
              arena_format(self->memory, "%s %" PRId64, marks, extent));
}

static void draw_vertex(const chart *self, const sweep_point *point, double seconds)
{
    if (!point->refusal)
        fprintf(self->svg, "%.1f,%.1f ", x_of(self, point->extent), y_of(self, seconds));
}

static void draw_curve(const chart *self)
{
    const sweep_point *points = self->data->points;
    size_t count = self->data->count;
    fputs("<polygon fill='" CURVE "' fill-opacity='0.15' points='", self->svg);
    for (size_t i = 0; i < count; i++)
        draw_vertex(self, &points[i], points[i].result.run.p90);
    for (size_t i = count; i-- > 0;)
        draw_vertex(self, &points[i], points[i].result.run.min);
    fputs("'/>\n<polyline fill='none' stroke='" CURVE "' stroke-width='2' points='", self->svg);
    for (size_t i = 0; i < count; i++)
        draw_vertex(self, &points[i], points[i].result.run.p50);
    fputs("'/>\n", self->svg);
}

static void draw_point(const chart *self, const sweep_point *point)
{
    double x = x_of(self, point->extent);
    if (point->refusal)
        draw_text(self, x, BOTTOM - 6, "text-anchor='middle' fill='" MARK "'", "x");
    else
        fprintf(self->svg, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='" CURVE "'><title>%s</title></circle>\n", x,
                y_of(self, point->result.run.p50), duration_text(self->memory, point->result.run.p50));
}

static void draw(const tool *owner, const sweep *result, FILE *svg)
{
    double slowest = 1e-6;
    bool refusals = false;
    for (size_t i = 0; i < result->count; i++) {
        slowest = fmax(slowest, result->points[i].result.run.p90);
        refusals |= result->points[i].refusal != NULL;
    }
    double tick = tick_spacing(slowest);
    const chart self = {svg, owner->memory, result, tick, ceil(slowest / tick) * tick};

    fprintf(svg, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d'", WIDTH, HEIGHT,
            WIDTH, HEIGHT);
    fputs(" font-family='sans-serif' font-size='13' fill='" INK "'>\n", svg);
    fprintf(svg, "<rect width='%d' height='%d' fill='white'/>\n", WIDTH, HEIGHT);
    draw_text(&self, LEFT, 28, "font-size='17' font-weight='bold'", basename(owner->model_path));
    draw_text(&self, LEFT, 48, "",
              arena_format(owner->memory, "Median latency, shaded from the minimum to p90%s. Kernels: %s. Threads: %d.",
                           refusals ? "; x is refused" : "", clika_graph_kernels(owner->graph),
                           clika_graph_threads(owner->graph)));
    draw_time_axis(&self);
    draw_extent_axis(&self);
    draw_curve(&self);
    for (size_t i = 0; i < result->count; i++) {
        draw_mark(&self, result->points[i].extent);
        draw_point(&self, &result->points[i]);
    }
    fputs("</svg>\n", svg);
}

clika_status write_plot(tool *self, const sweep *result, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *svg = open_memstream(&text, &size);
    if (!svg)
        return error_set(self->error, CLIKA_OUT_OF_MEMORY, "out of memory");
    draw(self, result, svg);
    bool whole = !ferror(svg);
    clika_status status;
    if (fclose(svg) == 0 && whole)
        status = write_file(self->memory, path, (clika_string){text, size}, self->error);
    else
        status = error_set(self->error, CLIKA_OUT_OF_MEMORY, "out of memory");
    free(text);
    return status;
}
