#pragma once
#include "linalg/matrix.hpp"
#include "linalg/parallel/numbering.hpp"

namespace gpupc {

// A plan that sends some entries of a matrix to other ranks, where they make a matrix. Those for one place are added.
class EntryScatter {
 public:
  struct Place {
    GlobalIndex row, column;
  };
  // One of each for every entry that is sent.
  struct Entries {
    std::vector<int> positions;  // in the source's pattern
    std::vector<int> destinations;
    std::vector<Place> places;

    void add(int position, int destination, Place place) {
      positions.push_back(position);
      destinations.push_back(destination);
      places.push_back(place);
    }
  };

  // Collective. The numberings, which may be one, gain the nodes that arrive.
  EntryScatter(const Device &device, const Entries &sent, Numbering &rows, Numbering &columns);

  // Of what arrives.
  const SharedPattern &pattern() const { return pattern_; }
  // Collective.
  Matrix deliver(const Matrix &source) const;

 private:
  std::shared_ptr<Ranks> ranks_;  // for the route's sake
  std::shared_ptr<Route> route_;
  Buffer<int> positions_;
  SharedPattern pattern_;
  std::vector<int> targets_;  // the position in the pattern of each arrival
};

}  // namespace gpupc
