/* Each box is a nested <svg>, placed in percent. That clips its label and lets the picture take any
 * width with no script. Boxes too narrow to see are hidden until the script zooms in on them. */
#include "formats/svg.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/outline.h"
#include "formats/writer.h"
#include "languages/layer.h"
#include "svg_assets.h"

#define WIDTH	      1200
#define ROW_HEIGHT    18
#define HEADER_HEIGHT 64 /* with one line of subtitle */
#define LINE_HEIGHT   16
#define FOOTER_HEIGHT 40
#define MAX_LABEL     400 /* bytes */
#define SVG_MAX_NODES 10000

/* As shares of the whole width. */
#define MARGIN	       0.01
#define LEAST_SHOWN    0.0002
#define LEAST_LABELLED 0.015

const char svg_content_security_policy[] =
	"default-src 'none'; script-src 'sha256-" SVG_SCRIPT_HASH "'; "
	"style-src 'sha256-" SVG_STYLE_HASH "'; base-uri 'none'; form-action 'none'";

enum hue { HUE_OWN, HUE_LIBRARY, HUE_RUNTIME, HUE_KERNEL, HUE_LABEL, HUE_COUNT };

/* A frame's colour says whose code it is. It lies between these two, by its name, so it is the same
 * in every graph. */
static const struct {
	uint32_t from, to;
	const char *text;
} palette[HUE_COUNT] = {
	[HUE_OWN] = { 0xf58a5c, 0xfbcf66, "own code" },
	[HUE_LIBRARY] = { 0x7cc69a, 0xb9e09a, "library" },
	[HUE_RUNTIME] = { 0xb4c4c8, 0xd0dcdd, "runtime" },
	[HUE_KERNEL] = { 0x7fb0e8, 0xb0d2f5, "kernel" },
	[HUE_LABEL] = { 0xd3cec6, 0xe6e2db, "label" },
};

static enum hue hue_of(const struct frame *frame)
{
	enum hue hue = HUE_OWN;

	if (frame->kind == FRAME_LABEL)
		return HUE_LABEL;
	while (!text_after(palette[hue].text, layer_owner(frame_layer(frame))))
		hue++;
	return hue;
}

struct picture {
	const struct profile *profile;
	const struct write_options *options;
	const struct svg_style *style;
	struct outline outline;
	struct buf *out;
	struct buf tooltip;
	char **labels; /* by frame, as markup; made when first needed */
	unsigned int hues_seen;
	size_t top; /* where the boxes start */
};

static uint32_t blend(uint32_t from, uint32_t to, int part_of_255)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		int a = (uint8_t)(from >> shift);
		int b = (uint8_t)(to >> shift);

		colour |= (uint32_t)(a + (b - a) * part_of_255 / 255) << shift;
	}
	return colour;
}

/* printf would take most of the picture's time. */
static void add_fixed(struct buf *out, double value, int decimals)
{
	uint64_t scale = 1;
	uint64_t scaled;

	for (int i = 0; i < decimals; i++)
		scale *= 10;
	scaled = (uint64_t)(value * (double)scale + 0.5);
	buf_add_number(out, (double)(scaled / scale)); /* NOLINT(bugprone-integer-division) */
	buf_add_char(out, '.');
	while (scale /= 10)
		buf_add_char(out, (char)('0' + scaled / scale % 10));
}

static void add_colour(struct buf *out, uint32_t colour)
{
	buf_add_char(out, '#');
	for (int shift = 20; shift >= 0; shift -= 4)
		buf_add_char(out, "0123456789abcdef"[colour >> shift & 0xf]);
}

static void add_weight(struct buf *out, double weight, const char *unit)
{
	if (unit_nanoseconds(unit)) {
		buf_add_text(out, format_duration(weight * (double)unit_nanoseconds(unit)).text);
	} else if (text_equal(unit, "bytes") && weight < 0x1p63) {
		buf_add_text(out, format_size((uint64_t)weight).text);
	} else {
		buf_add_number(out, weight);
		buf_add_char(out, ' ');
		buf_add_text(out, !text_equal(unit, UNIT_COUNT) ? unit :
				  weight == 1			? "sample" :
								  "samples");
	}
}

static void add_share(struct picture *picture, const char *what, double weight)
{
	double total = picture->outline.sums[PROFILE_ROOT].weight;
	double percent = total > 0 ? 100 * weight / total : 0;

	buf_add_text(&picture->tooltip, what);
	add_weight(&picture->tooltip, weight, picture->profile->unit);
	buf_add_text(&picture->tooltip, ", ");
	add_fixed(&picture->tooltip, percent, percent < 0.1 ? 4 : 2);
	buf_add_char(&picture->tooltip, '%');
}

static void add_place(struct buf *tooltip, const struct frame *frame)
{
	if (frame->module)
		buf_printf(tooltip, "\n%.*s", MAX_LABEL, frame->module);
	if (frame->file)
		buf_printf(tooltip, "\n%.*s", MAX_LABEL, frame->file);
	if (frame->file && frame->line)
		buf_printf(tooltip, ":%" PRIu32, frame->line);
}

/* An inverted stack starts with the function that ran, so all of that first box is self time. */
static double self_of(const struct picture *picture, uint32_t node)
{
	const struct profile *profile = picture->profile;
	uint32_t parent = profile->nodes.items[node].parent;

	if (!picture->options->inverted)
		return profile->nodes.items[node].weight;
	if (node == PROFILE_ROOT || profile_node_frame(profile, node)->kind == FRAME_LABEL ||
	    (parent != PROFILE_ROOT && profile_node_frame(profile, parent)->kind != FRAME_LABEL))
		return 0;
	return picture->outline.sums[node].weight;
}

static uint32_t paint_by_owner(void *context, uint32_t node, struct buf *tooltip)
{
	struct picture *picture = context;
	const struct profile *profile = picture->profile;
	const struct profile_sum *sum = &picture->outline.sums[node];
	const struct frame *frame;
	enum hue hue;

	add_share(picture, "", sum->weight);
	if (sum->samples && !text_equal(profile->unit, UNIT_COUNT)) {
		buf_add_text(tooltip, ", ");
		add_weight(tooltip, (double)sum->samples, UNIT_COUNT);
	}
	if (self_of(picture, node) > 0)
		add_share(picture, "\nself ", self_of(picture, node));
	if (node == PROFILE_ROOT)
		return palette[HUE_LABEL].from;
	frame = profile_node_frame(profile, node);
	add_place(tooltip, frame);
	hue = hue_of(frame);
	picture->hues_seen |= 1U << hue;
	return blend(palette[hue].from, palette[hue].to,
		     (uint8_t)hash_bytes(frame->name, strnlen(frame->name, MAX_LABEL), 0));
}

static const char *node_label(struct picture *picture, uint32_t node)
{
	struct buf markup = {};
	const char *name;
	char **label;
	size_t length;
	AUTO_FREE char *cut = NULL;

	if (node == PROFILE_ROOT)
		return "all";
	label = &picture->labels[picture->profile->nodes.items[node].frame];
	if (*label)
		return *label;
	name = profile_node_frame(picture->profile, node)->name;
	length = strnlen(name, MAX_LABEL);
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	cut = xstrndup(name, length);
	text_add_markup(&markup, cut);
	if (name[length])
		buf_add_text(&markup, "…");
	*label = buf_take(&markup);
	return *label;
}

static void add_tooltip(struct picture *picture, const char *label)
{
	char *rest = buf_text(&picture->tooltip);

	buf_add_text(picture->out, "<title>");
	buf_add_text(picture->out, label);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			buf_add_char(picture->out, '\n');
		text_add_markup(picture->out, line);
	}
	buf_add_text(picture->out, "</title>");
}

/* `start` and `share` are parts of the whole width. */
static void add_box(struct picture *picture, const struct outline_row *row, double start,
		    double share)
{
	uint32_t level =
		picture->options->inverted ? row->depth : picture->outline.depth - row->depth;
	const char *label = node_label(picture, row->node);
	struct buf *out = picture->out;
	uint32_t colour;

	picture->tooltip.size = 0;
	colour = picture->style->paint(picture->style->context, row->node, &picture->tooltip);
	buf_add_text(out, "<svg y=\"");
	buf_add_number(out, (double)level * ROW_HEIGHT);
	buf_add_text(out, "\" data-w=\"");
	buf_add_number(out, picture->outline.sums[row->node].weight);
	if (share >= LEAST_SHOWN) {
		buf_add_text(out, "\" x=\"");
		add_fixed(out, 100 * start, 3);
		buf_add_text(out, "%\" width=\"");
		add_fixed(out, 100 * share, 3);
		buf_add_text(out, "%\" height=\"17\">");
	} else {
		buf_add_text(out, "\" display=\"none\">");
	}
	add_tooltip(picture, label);
	buf_add_text(out, "<rect width=\"100%\" height=\"17\" fill=\"");
	add_colour(out, colour);
	buf_add_text(out, "\"/>");
	if (share >= LEAST_LABELLED)
		buf_printf(out, "<text x=\"4\" y=\"12.5\">%s</text>", label);
	buf_add_text(out, "</svg>\n");
}

static void add_boxes(struct picture *picture)
{
	const struct outline *outline = &picture->outline;
	double whole = outline->sums[outline->focus].weight;
	/* Where the next box starts at each depth. */
	AUTO_FREE double *next = xcalloc(outline->depth + 2, sizeof(*next));
	size_t focus = 0;

	while (outline->rows.items[focus].node != outline->focus)
		focus++;
	buf_printf(picture->out,
		   "<svg id=\"boxes\" x=\"%g%%\" y=\"%zu\" width=\"%g%%\" data-pruned=\"%d\" "
		   "data-focus=\"%zu\">\n",
		   100 * MARGIN, picture->top, 100 - 200 * MARGIN, outline->pruned, focus);
	vec_for_each(row, &outline->rows) {
		double share = whole > 0 ? fmin(outline->sums[row->node].weight / whole, 1) : 1;

		add_box(picture, row, next[row->depth], share);
		next[row->depth + 1] = next[row->depth];
		next[row->depth] += share;
	}
	buf_add_text(picture->out, "</svg>\n");
}

static void add_legend(struct picture *picture, size_t y)
{
	struct svg_legend_entry hues[HUE_COUNT];
	const struct svg_legend_entry *entries = picture->style->legend ?: hues;
	size_t count = picture->style->legend ? picture->style->legend_count : 0;
	size_t x = 0;

	for (enum hue hue = 0; hue < HUE_COUNT; hue++)
		if (picture->hues_seen & 1U << hue)
			hues[count++] = (struct svg_legend_entry){
				blend(palette[hue].from, palette[hue].to, 128), palette[hue].text
			};
	buf_printf(picture->out, "<svg id=\"legend\" x=\"%g%%\" y=\"%zu\">", 100 * MARGIN, y);
	for (size_t i = 0; i < count; i++) {
		buf_printf(picture->out,
			   "<rect x=\"%zu\" width=\"12\" height=\"12\" rx=\"2\" fill=\"#%06" PRIx32
			   "\"/><text x=\"%zu\" y=\"10.5\">",
			   x, entries[i].colour & 0xffffff, x + 17);
		text_add_markup(picture->out, entries[i].text);
		buf_add_text(picture->out, "</text>");
		x += 38 + strlen(entries[i].text) * 13 / 2;
	}
	buf_add_text(picture->out, "</svg>\n");
}

static void add_subtitle(struct buf *out, char *text)
{
	size_t y = HEADER_HEIGHT - LINE_HEIGHT;

	for (const char *line; (line = strsep(&text, "\n")); y += LINE_HEIGHT) {
		buf_printf(out, "<text class=\"subtitle\" x=\"%g%%\" y=\"%zu\">", 100 * MARGIN, y);
		text_add_markup(out, line);
		buf_add_text(out, "</text>");
	}
}

static void add_heading(struct picture *picture, const char *title)
{
	const char *subtitle = picture->options->subtitle;
	struct buf *text = &picture->tooltip;
	double total = picture->outline.sums[PROFILE_ROOT].weight;

	text->size = 0;
	if (subtitle && *subtitle)
		buf_add_text(text, subtitle);
	else if (total > 0)
		add_weight(text, total, picture->profile->unit);
	if (total == 0)
		buf_add_text(text, text->size ? " · no samples" : "no samples");
	buf_printf(picture->out,
		   "<g id=\"heading\"><rect class=\"paper\" width=\"100%%\" height=\"%zu\" "
		   "fill=\"#fff\"/><text id=\"title\" x=\"%g%%\" y=\"28\" font-size=\"18\">",
		   picture->top - 6, 100 * MARGIN);
	text_add_markup(picture->out, title);
	buf_add_text(picture->out, "</text>");
	add_subtitle(picture->out, buf_text(text));
	buf_add_text(picture->out, "</g>\n");
}

static void add_picture(struct picture *picture)
{
	const char *title = picture->options->title ?: "Flame graph";
	size_t bottom = picture->top + (size_t)(picture->outline.depth + 1) * ROW_HEIGHT;
	struct buf *out = picture->out;

	buf_printf(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		   "font-family=\"system-ui, sans-serif\" font-size=\"12\">\n<title>",
		   WIDTH, bottom + FOOTER_HEIGHT);
	text_add_markup(out, title);
	buf_add_text(out, "</title>\n<style><![CDATA[" SVG_STYLE "]]></style>\n"
			  "<rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	add_boxes(picture);
	add_legend(picture, bottom + 14);
	add_heading(picture, title);
	buf_add_text(out, "<script><![CDATA[" SVG_SCRIPT "]]></script>\n</svg>\n");
}

void svg_draw(const struct profile *profile, const struct write_options *options,
	      const struct svg_style *style, struct buf *out)
{
	struct write_options settings = options ? *options : (struct write_options){};
	struct picture picture = { .profile = profile, .options = &settings, .out = out };
	struct svg_style by_owner = { .context = &picture, .paint = paint_by_owner };

	settings.max_nodes = settings.max_nodes ?: SVG_MAX_NODES;
	picture.top = HEADER_HEIGHT;
	for (const char *at = settings.subtitle ?: ""; *at; at++)
		picture.top += *at == '\n' ? LINE_HEIGHT : 0;
	picture.style = style ?: &by_owner;
	picture.outline = outline_make(profile, &settings);
	picture.labels = xcalloc(profile->frames.count + 1, sizeof(*picture.labels));
	add_picture(&picture);
	for (size_t i = 0; i < profile->frames.count; i++)
		free(picture.labels[i]);
	free(picture.labels);
	buf_free(&picture.tooltip);
	outline_free(&picture.outline);
}

int svg_write(const struct document *document, const struct write_options *options, struct buf *out,
	      UNUSED struct error *err)
{
	svg_draw(document->profile, options, NULL, out);
	return 0;
}
