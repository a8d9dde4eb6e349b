/* How the records of a file lie in it. */
#pragma once

enum layout {
    LAYOUT_UNKNOWN, /* more of the file is needed to tell */
    LAYOUT_LINES,
    LAYOUT_DOCUMENTS, /* JSON that is not one row to a line */
    LAYOUT_CSV,
    LAYOUT_PACKED, /* binary messages, each of which shows its own size */
    LAYOUT_WHOLE,  /* the file is one record */
};
