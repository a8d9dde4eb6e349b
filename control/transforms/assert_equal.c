/* AssertEqual: a branch that compares the rows. They go on untouched. */
#include "control/pipeline/as_json.h"
#include "control/transforms/formats.h"
#include "control/transforms/transforms.h"

static bool plan_assert_equal(struct planning *p)
{
    struct collection rows = p->rows;
    struct str expected = elements_as_json(&p->config);
    Operator *encode = format_plan_encode(p, AS_JSON, MEDIUM_MESSAGES);
    if (!encode)
        return false;
    encode->encode->for_show = true;
    Operator *op = planning_add(p, OPERATOR__KIND_ASSERT_EQUAL, NULL, COLUMNS_ALL);
    op->assert_equal = PLAN_NEW(p->arena, AssertEqual, assert_equal);
    op->assert_equal->expected = (ProtobufCBinaryData){expected.len, (uint8_t *)expected.ptr};
    p->rows = rows;
    return true;
}

const struct transform assert_equal_transform = {
    .name = "AssertEqual",
    .role = TRANSFORM_INNER,
    .keys = KEYS("elements"),
    .plan = plan_assert_equal,
};
