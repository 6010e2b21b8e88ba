/* Finds curves that later ones would hide, as under a set rate, where all sides have one tps. */
#ifndef PGTALLY_PLOT_OVERLAP_H
#define PGTALLY_PLOT_OVERLAP_H

#include "plot/panel.h"

/* How many of the panel's later curves run along most of this layer; 0 if it is no main curve. The
 * panel's size is in units of the least distance at which two curves can be told apart. */
size_t overlap_count(const struct panel_plan *plan, size_t layer, double width, double height);

#endif
