/* The release number. The Makefile reads it from here, so that a change recompiles its users. */
#ifndef HV_BASE_VERSION_H
#define HV_BASE_VERSION_H

#define HV_VERSION "0.2.0"

#endif
