// How a kernel reads the stored values of a block CSR matrix. Shared by host and device.
#pragma once

enum {
  CSR_MIRRORED = 1,   // the lower triangle is the transpose of the upper one,
  CSR_HERMITIAN = 2,  // conjugated
  CSR_TRANSPOSED = 4  // the matrix is the transpose of the stored one
};
