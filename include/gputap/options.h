// The agent's options. `gputap record` writes these variables and the agent reads them.
#ifndef GPUTAP_OPTIONS_H
#define GPUTAP_OPTIONS_H

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPOOL_VARIABLE "GPUTAP_SPOOL"
#define CUPTI_VARIABLE "GPUTAP_CUPTI"
#define OWN_SPEC_VARIABLE "GPUTAP_SPEC"

enum choice_option {
    OPTION_API,
    OPTION_GRAPHS,
    OPTION_UNIFIED_MEMORY,
    OPTION_NVTX,
    OPTION_FLUSH_ON_SIGNAL,
    OPTION_INVENTORY,
    OPTION_SPEC_LAYOUT,
    OPTION_RECENT_KERNEL,
    OPTION_START_LATER,
    OPTION_CAPTURE_RANGE,
    CHOICE_OPTION_COUNT,
};

// The first value of each option is its default.
enum { API_DEFAULT, API_ALL, API_NONE };
enum { GRAPHS_NODES, GRAPHS_WHOLE };
enum { UNIFIED_MEMORY_OFF, UNIFIED_MEMORY_ON };
enum { NVTX_ON, NVTX_OFF };
enum { FLUSH_ON_SIGNAL_OFF, FLUSH_ON_SIGNAL_ON };
enum { INVENTORY_ON, INVENTORY_OFF };
enum { SPEC_LAYOUT_V1, SPEC_LAYOUT_V0 };
enum { RECENT_KERNEL_OFF, RECENT_KERNEL_ON };
enum { START_LATER_OFF, START_LATER_ON };
enum { CAPTURE_NONE, CAPTURE_PROFILER_API, CAPTURE_NVTX };

struct choice {
    const char *variable;
    const char *words; // In the order of the option's values, separated by '|'.
};

static const struct choice CHOICES[CHOICE_OPTION_COUNT] = {
    [OPTION_API] = {"GPUTAP_API", "default|all|none"},
    [OPTION_GRAPHS] = {"GPUTAP_GRAPHS", "nodes|whole"},
    [OPTION_UNIFIED_MEMORY] = {"GPUTAP_UNIFIED_MEMORY", "off|on"},
    [OPTION_NVTX] = {"GPUTAP_NVTX", "on|off"},
    [OPTION_FLUSH_ON_SIGNAL] = {"GPUTAP_FLUSH_ON_SIGNAL", "off|on"},
    [OPTION_INVENTORY] = {"GPUTAP_INVENTORY", "on|off"},
    [OPTION_SPEC_LAYOUT] = {"GPUTAP_SPEC_LAYOUT", "v1|v0"},
    [OPTION_RECENT_KERNEL] = {"GPUTAP_RECENT_KERNEL", "off|on"},
    [OPTION_START_LATER] = {"GPUTAP_START_LATER", "off|on"},
    [OPTION_CAPTURE_RANGE] = {"GPUTAP_CAPTURE_RANGE", "none|cudaProfilerApi|nvtx"},
};

// Returns the place of `text` among `words`, ignoring case and outer space: 0 for no text, and -1
// for another word.
static inline int choice_parse(const char *words, const char *text) {
    static const char SPACE[] = " \t\r\n";
    text = text ? text + strspn(text, SPACE) : "";
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACE, text[length - 1]))
        length--;
    for (int value = 0; *words; value++) {
        size_t word_length = strcspn(words, "|");
        if (length == 0 || (length == word_length && strncasecmp(words, text, length) == 0))
            return value;
        words += word_length + (words[word_length] == '|');
    }
    return -1;
}

static inline int choice_from_environment(enum choice_option option) {
    return choice_parse(CHOICES[option].words, getenv(CHOICES[option].variable));
}

#endif
