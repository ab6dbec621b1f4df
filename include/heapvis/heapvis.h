/* All of libheapvis. Each header below can also be included alone; start with base.h and heap.h. */
#ifndef HEAPVIS_HEAPVIS_H
#define HEAPVIS_HEAPVIS_H

#include <heapvis/base.h>
#include <heapvis/browse.h>
#include <heapvis/census.h>
#include <heapvis/chart.h>
#include <heapvis/closures.h>
#include <heapvis/document.h>
#include <heapvis/dominators.h>
#include <heapvis/drawing.h>
#include <heapvis/dups.h>
#include <heapvis/find.h>
#include <heapvis/flame.h>
#include <heapvis/heap.h>
#include <heapvis/holders.h>
#include <heapvis/memory.h>
#include <heapvis/memory_limit.h>
#include <heapvis/picture.h>
#include <heapvis/profile.h>
#include <heapvis/query.h>
#include <heapvis/recorder.h>
#include <heapvis/report.h>
#include <heapvis/retainers.h>
#include <heapvis/session.h>
#include <heapvis/size.h>
#include <heapvis/snapshot.h>
#include <heapvis/table.h>
#include <heapvis/target.h>
#include <heapvis/threads.h>
#include <heapvis/timeline.h>
#include <heapvis/types.h>
#include <heapvis/view.h>
#include <heapvis/visitor.h>

#endif
