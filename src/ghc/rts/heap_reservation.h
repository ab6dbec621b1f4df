/* A quick test for GHC programs, which avoids opening every process. */
#ifndef HV_GHC_RTS_HEAP_RESERVATION_H
#define HV_GHC_RTS_HEAP_RESERVATION_H

/** Whether process `pid` has the large address range that GHC's runtime reserves for its heap at
 *  startup. Other runtimes can have a similar one. */
bool hv_has_heap_reservation(int pid);

#endif
