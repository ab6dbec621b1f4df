/* Profiles in speedscope's evented file format: a sampled profile would repeat every caller in each
 * stack. Events are streamed, since there can be millions. */
#include "base/version.h"
#include "render/flame/flame.h"

#include <jansson.h>

struct writer {
    FILE *out;
    uint32_t frame_count; /* Written so far. A profile's frame indices start at this count. */
    unsigned profile_count;
};

static void write_string(const char *text, FILE *out)
{
    json_auto_t *string = json_string(text);
    json_dumpf(string, out, JSON_ENCODE_ANY);
}

static void write_frames(struct writer *writer, const struct hv_profile *profile)
{
    HV_EACH (struct hv_trie_name, name, profile->names) {
        fputs(writer->frame_count++ ? ",\n{\"name\":" : "\n{\"name\":", writer->out);
        write_string(name->text, writer->out);
        fputc('}', writer->out);
    }
}

static void write_events(const struct writer *writer, const GArray *lines)
{
    struct open_frame {
        uint32_t frame;
        uint64_t end;
    };
    g_autofree struct open_frame *open_frames = g_new(struct open_frame, lines->len);
    uint64_t time = 0;
    for (size_t i = 0, depth = 0; i <= lines->len; i++) {
        const struct hv_trie_line *line =
            i < lines->len ? &g_array_index(lines, struct hv_trie_line, i) : nullptr;
        while (depth > (line ? line->depth : 0)) {
            time = open_frames[--depth].end;
            fprintf(writer->out, ",{\"type\":\"C\",\"frame\":%" PRIu32 ",\"at\":%" PRIu64 "}",
                    open_frames[depth].frame, time);
        }
        if (!line)
            break;
        open_frames[depth] =
            (struct open_frame){writer->frame_count + line->name, time + line->inherited};
        fprintf(writer->out, "%s\n{\"type\":\"O\",\"frame\":%" PRIu32 ",\"at\":%" PRIu64 "}",
                i ? "," : "", open_frames[depth++].frame, time);
    }
}

static void write_counts(struct writer *writer, const struct hv_profile *profile)
{
    for (enum hv_count count = 0; (int)count < HV_COUNT_KINDS; count++) {
        if (!profile->totals[count])
            continue;
        g_autofree char *name = g_strconcat(
            profile->title, ": ",
            count == HV_COUNT_ALL ? hv_unit_get_name(profile->unit) : "wakeups", nullptr);
        fprintf(writer->out,
                "%s\n{\"type\":\"evented\",\"name\":", writer->profile_count++ ? "," : "");
        write_string(name, writer->out);
        fprintf(writer->out,
                ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"events\":[",
                hv_unit_is_bytes(profile->unit) ? "bytes" : "none", profile->totals[count]);
        g_autoptr(GArray) lines = hv_trie_flatten(profile, count, HV_LARGEST_FIRST);
        write_events(writer, lines);
        fputs("]}", writer->out);
    }
    writer->frame_count += profile->names->len;
}

void hv_speedscope_write(const struct hv_profile *profile, const struct hv_profile *before,
                         const char *title, FILE *out)
{
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"heapvis@" HV_VERSION "\",\n\"name\":",
          out);
    write_string(title, out);

    fputs(",\n\"shared\":{\"frames\":[", out);
    struct writer writer = {out};
    if (before)
        write_frames(&writer, before);
    write_frames(&writer, profile);

    fputs("]},\n\"profiles\":[", out);
    writer = (struct writer){out};
    if (before)
        write_counts(&writer, before);
    write_counts(&writer, profile);
    fputs("]}\n", out);
}
