// Stages one operand of a tile: lays it out so that its lanes are adjacent, in the nest's type.
// A stage is panels of lines. A line has some of the lanes, for one turn of the operand's other loops.
#pragma once
#include "nest.h"
#include "scratch.h"

namespace einpath {

class Staging {
 public:
  Staging(const Nest& of, Side which, Stage& memory) : nest(of), side(which), stage(memory) {}

  /** Lays out a tile of these extents, and gives each loop its stride in the stage. False if it does not fit. */
  bool shape(const Offset* extents, Offset* strides);

  /** Fills the stage from the tile at `origin`, unless it holds that already. */
  void pack(char* origin, Wishes&);
  void unpack(char* origin, Wishes&);

  /** Moves a tile straight into the result, which stands in for the stage. */
  void transpose(char* origin, char* out, Wishes& wishes) const { nest.kernels->pack(move, origin, out, wishes); }

  char* data() const { return stage.data; }
  /** Lanes in a line. */
  Offset width = 0;
  /** In bytes. */
  Offset panelStride = 0;
  bool isTame = true;

 private:
  bool listRuns(const Offset* extents, int first, int end);
  bool listLines(const Offset* extents, const Offset* strides, int laneFirst, int laneEnd);
  void clearPadding(Offset lanes);

  const Nest& nest;
  const Side side;
  Stage& stage;
  Move move;
  Offset panels = 0, lines = 0, depth = 0;
  const char* held = nullptr;
};

}  // namespace einpath
