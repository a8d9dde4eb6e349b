/* The `layout` of packed binary records. */
#pragma once

#include "control/plan/planning.h"

/* Also sets the type of the rows. Both of these return NULL after a mistake. */
BinaryLayout *binary_layout_for_reading(struct planning *p, const Type **row);

/* Its fields take their values from the rows in hand. `back_to_back`: nothing will part messages.
 */
BinaryLayout *binary_layout_for_writing(struct planning *p, bool back_to_back);
