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
  void add_lines(const Report &other) { lines.insert(lines.end(), other.lines.begin(), other.lines.end()); }
  // Takes in the report of a part, with its lines indented under a title.
  void add_part(const std::string &title, const Report &part) {
    add_line(title);
    for (const std::string &line : part.lines) add_line("  ", line);
    for (const auto &[name, figure] : part.figures) figures[name] = figure;
  }
  template <class Number>
  void add_figure(const std::string &name, Number value) {
    figures[name] = static_cast<double>(value);
  }
};

}  // namespace gpupc
