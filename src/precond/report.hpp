#pragma once
#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace gpupc {

// What a preconditioner tells of itself: sentences for people, and named figures for programs.
struct Report {
  std::vector<std::string> lines;
  std::map<std::string, double> figures;

  template <class... Parts>
  void add_line(const Parts &...parts) {
    lines.push_back(concat(parts...));
  }
  template <class Number>
  void add_figure(const std::string &name, Number value) {
    figures[name] = static_cast<double>(value);
  }
};

}  // namespace gpupc
