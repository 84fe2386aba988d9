/* Gets an instruction moved to a stub, by the cheapest means that works. */
#pragma once

#include "arch/planner/layout.h"

/* For a site that logs whenever its instruction runs. False, with nothing claimed, if none works.
 */
bool tactics_place(struct layout *layout, const struct part *part, link_addr site);

/* For a direct call that is to be its own window. */
bool tactics_place_call(struct layout *layout, const struct part *part, link_addr call);

/* For a direct branch that needs the stub only when it is taken. */
bool tactics_divert(struct layout *layout, const struct part *part, link_addr branch);

/* Whether the direct call can be aimed at a stub as it stands, with no claim on its bytes. The
 * answer holds only until more is claimed. */
bool tactics_can_retarget(const struct layout *layout, const struct instruction *call);
