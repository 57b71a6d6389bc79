// Runs the tiles of a nest on one thread. Tables and staged arguments are kept from one tile to the next while they hold.
#pragma once
#include "lookahead.h"
#include "staging.h"

namespace einpath {

class Tiler {
 public:
  Tiler(const Nest&, Scratch&);

  /** One tile of the result, for the tiles of the sums from `first` to `end`. False if the tile is malformed. */
  bool run(Offset task, Offset first, Offset end);

 private:
  void seek(const Cuts&, Offset tile, char** origins, bool takesExtents);
  Wishes wishesAfter(Offset task, Offset sumTile, char* const* origins);
  bool reshape();
  bool hasAdjacentLanes(Side) const;

  const Nest& nest;
  Scratch& scratch;
  Staging stagings[SIDE_COUNT];
  Lookahead lookahead;
  Offset extents[MAX_LOOPS];
  /** Of a staged side, in its stage. */
  Offset strides[SIDE_COUNT][MAX_LOOPS];
  /** A bit for each loop whose extent has changed since the tables were made. */
  uint64_t changed = 0;
  bool isShaped = false;
  Tile tile;
};

}  // namespace einpath
