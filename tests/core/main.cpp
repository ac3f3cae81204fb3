#include <iostream>

#include "reference.hpp"

int main(int argc, char **argv) try {
  testing::InitGoogleMock(&argc, argv);
  std::cout << "device: " << gpupc::reference::device().traits().name << std::endl;
  const int status = RUN_ALL_TESTS();
  gpupc::Device::close_all();
  return status;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
