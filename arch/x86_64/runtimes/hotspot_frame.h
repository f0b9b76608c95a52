/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where HotSpot's interpreter keeps a frame's method and its caller's SP. */
#pragma once

#define HOTSPOT_REG_METHOD    3	 /* rbx, as a method is entered */
#define HOTSPOT_REG_SENDER_SP 13 /* r13, likewise */

/* From an interpreted frame's pointer. */
#define HOTSPOT_SENDER_SP_SLOT (-8)
#define HOTSPOT_METHOD_SLOT    (-24)
