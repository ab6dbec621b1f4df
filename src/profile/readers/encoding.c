/* Recognizes the encodings that no reader decodes, and says how to convert them. */
#include "profile/readers/reader.h"

struct encoding {
    const char *magic, *description, *decoder;
};

static const struct encoding ENCODINGS[] = {
    {"\xff\xfe", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
    {"\xfe\xff", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
    {"\x1f\x8b", "compressed", "zcat"},
    {"\x28\xb5\x2f\xfd", "compressed", "zstdcat"},
    {"\xfd\x37zXZ", "compressed", "xzcat"},
    {"BZh", "compressed", "bzcat"},
    {"\x04\x22\x4d\x18", "compressed", "lz4cat"},
    {"PK\x03\x04", "compressed", "unzip -p"},
};

static const struct encoding *find_encoding(struct hv_string_view head)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ENCODINGS); i++)
        if (hv_string_view_has_prefix(head, ENCODINGS[i].magic))
            return &ENCODINGS[i];
    return nullptr;
}

bool hv_input_is_encoded(struct hv_string_view head)
{
    return find_encoding(head);
}

struct hv_error *hv_input_check_encoding(struct hv_line_reader *input, const char *command)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (hv_string_view_has_prefix(hv_line_reader_peek(input, HV_HEAD_BYTES), byte_order_mark))
        input->unread.start += strlen(byte_order_mark);
    const struct encoding *encoding = find_encoding(input->unread);
    if (!encoding)
        return nullptr;
    return hv_error_new(HV_UNSUPPORTED, "%s is %s; pipe it in, as in '%s %s | heapvis %s -'",
                        input->name, encoding->description, encoding->decoder,
                        input->file == stdin ? "FILE" : input->name, command);
}
