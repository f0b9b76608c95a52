#include "report/heatmap.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

#define LEFT	    64
#define TOP	    58
#define RIGHT	    16
#define BOTTOM	    56
#define PLOT_HEIGHT 300
/* A longer window makes a wider picture, so that no second is too narrow to see. */
#define USUAL_WIDTH    1120
#define LEAST_COLUMN   1.2
#define LABEL_DISTANCE 110

/* From nothing to the most. web/draw/heatmap.js has the same. */
static const uint32_t shades[] = { 0xffffff, 0xfff0dc, 0xfedcb0, 0xfdc081, 0xfb9d52,
				   0xf1772c, 0xdb5317, 0xb3360d, 0x7f2008 };
#define NO_DATA 0xd9d6d0

struct heat_picture {
	const struct heatmap *heatmap;
	struct buf *out;
	double width, most;
};

static double heaviest_cell(const struct heatmap *heatmap)
{
	double most = 0;

	for (size_t column = 0; column < heatmap->columns; column++)
		for (size_t row = 0; row < heatmap->rows; row++)
			most = fmax(most, heatmap_cell(heatmap, column, row));
	return most;
}

static uint32_t colour_at(const struct heat_picture *picture, size_t column, size_t row)
{
	double weight = heatmap_cell(picture->heatmap, column, row);
	size_t steps = ARRAY_SIZE(shades) - 1;

	if (isnan(weight))
		return NO_DATA;
	return weight > 0 ? shades[MAX(lround(weight / picture->most * (double)steps), 1)] :
			    shades[0];
}

/* One path for each colour, of runs of cells down a column, in units of cells. */
static void draw_cells(const struct heat_picture *picture, uint32_t colour)
{
	const struct heatmap *heatmap = picture->heatmap;

	buf_printf(picture->out, "<path fill=\"#%06x\" d=\"", colour);
	for (size_t column = 0; column < heatmap->columns; column++) {
		for (size_t row = 0, end; row < heatmap->rows; row = end + 1) {
			for (end = row;
			     end < heatmap->rows && colour_at(picture, column, end) == colour;)
				end++;
			if (end > row)
				buf_printf(picture->out, "M%zu %zuh1v%zuh-1z", column, row,
					   end - row);
		}
	}
	buf_add_text(picture->out, "\"/>\n");
}

static void draw_text(struct buf *out, double x, double y, const char *more, const char *text)
{
	buf_printf(out, "<text x=\"%.0f\" y=\"%.0f\"%s>", x, y, more);
	text_add_markup(out, text);
	buf_add_text(out, "</text>\n");
}

static void draw_axes(const struct heat_picture *picture)
{
	int64_t start = picture->heatmap->series.start;
	double per_second = picture->width / (double)picture->heatmap->columns;
	int64_t step = round_step((int64_t)(LABEL_DISTANCE / per_second * (double)SECOND));
	char label[16];

	for (int part = 0; part <= 4; part++) {
		snprintf(label, sizeof(label), "%d ms", 250 * part);
		draw_text(picture->out, LEFT - 6, TOP + 4 + PLOT_HEIGHT * part / 4.0,
			  " text-anchor=\"end\"", label);
	}
	for (int64_t time = time_floor(start + step - 1, step);; time += step) {
		double x = LEFT + to_seconds(time - start) * per_second;

		if (x > LEFT + picture->width - 20)
			break;
		snprintf(label, sizeof(label), "%.8s", strchr(format_time(time).text, 'T') + 1);
		buf_printf(picture->out, "<path stroke=\"#655f57\" d=\"M%.1f %dv5\"/>\n", x,
			   TOP + PLOT_HEIGHT);
		draw_text(picture->out, x, TOP + PLOT_HEIGHT + 18, " text-anchor=\"middle\"",
			  label);
	}
}

static void draw_legend(const struct heat_picture *picture, const struct kind *kind)
{
	double rate = picture->most / to_seconds(picture->heatmap->series.step);
	bool is_time = text_equal(kind->unit, UNIT_NANOSECONDS);
	AUTO_FREE char *most = xasprintf(
		"%.3g %s · Each column is one second (UTC), from top to bottom. Grey has no data.",
		is_time ? rate / (double)SECOND : rate,
		kind->rate	?:
			is_time ? "seconds a second" :
				  "a second");
	size_t right = LEFT + 16 * ARRAY_SIZE(shades);
	int y = TOP + PLOT_HEIGHT + 32;

	draw_text(picture->out, LEFT - 6, y + 10, " text-anchor=\"end\"", "0");
	for (size_t i = 0; i < ARRAY_SIZE(shades); i++)
		buf_printf(picture->out,
			   "<rect x=\"%zu\" y=\"%d\" width=\"16\" height=\"12\" fill=\"#%06x\""
			   " stroke=\"#e3e0da\"/>\n",
			   LEFT + 16 * i, y, shades[i]);
	draw_text(picture->out, (double)right + 6, y + 10, "", most);
}

void heatmap_draw(const struct heatmap *heatmap, const struct kind *kind, const char *title,
		  const char *subtitle, struct buf *out)
{
	struct heat_picture picture = { heatmap, out,
					fmax(USUAL_WIDTH, LEAST_COLUMN * (double)heatmap->columns),
					heaviest_cell(heatmap) };

	buf_printf(out,
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%d\""
		   " font-family=\"sans-serif\" font-size=\"11\" fill=\"#655f57\" role=\"img\">\n"
		   "<title>",
		   LEFT + picture.width + RIGHT, TOP + PLOT_HEIGHT + BOTTOM);
	text_add_markup(out, title);
	buf_add_text(out, "</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	draw_text(out, LEFT, 24, " font-size=\"16\" fill=\"#211f1c\"", title);
	draw_text(out, LEFT, 43, "", subtitle);
	buf_printf(
		out,
		"<g transform=\"translate(%d %d) scale(%g %g)\" shape-rendering=\"crispEdges\">\n",
		LEFT, TOP, picture.width / (double)heatmap->columns,
		PLOT_HEIGHT / (double)heatmap->rows);
	draw_cells(&picture, NO_DATA);
	for (size_t i = 1; i < ARRAY_SIZE(shades); i++)
		draw_cells(&picture, shades[i]);
	buf_printf(out,
		   "</g>\n<rect x=\"%d\" y=\"%d\" width=\"%.0f\" height=\"%d\" fill=\"none\""
		   " stroke=\"#c4c0b8\"/>\n",
		   LEFT, TOP, picture.width, PLOT_HEIGHT);
	draw_axes(&picture);
	draw_legend(&picture, kind);
	buf_add_text(out, "</svg>\n");
}
