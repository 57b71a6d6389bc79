// Lists the cache lines of the next tile. A processor's own prefetching stops while a kernel computes on staged data,
// and does not follow short runs.
#pragma once
#include "nest.h"
#include "scratch.h"

namespace einpath {

class Lookahead {
 public:
  Lookahead(const Nest& of, Scratch& memory) : nest(of), scratch(memory) {}

  /** For the arrays whose origin moves. A short tile is taken for a whole one, as fetching any address is harmless. */
  Wishes wishes(char* const* origins, char* const* nextOrigins);

 private:
  void listRuns(Side);

  const Nest& nest;
  Scratch& scratch;
  bool isListed = false;
  /** The starts of each array's runs of memory in a tile, and the lines in each run. */
  Table<Offset> runs[SIDE_COUNT];
  Offset runLines[SIDE_COUNT];
};

}  // namespace einpath
