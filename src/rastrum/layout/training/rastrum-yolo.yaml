# YOLOv8 at half the width of its smallest size. With a page squeezed to 192 pixels across, even the finest
# head, whose boxes reach 120 pixels each way, spans a staff.
nc: 3
backbone:
  # from, repeats, module, arguments
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, C2f, [16, true]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 2, C2f, [32, true]] # 4: stride 8
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 2, C2f, [64, true]] # 6: stride 16
  - [-1, 1, Conv, [96, 3, 2]]
  - [-1, 1, C2f, [96, true]]
  - [-1, 1, SPPF, [96, 5]] # 9: stride 32
head:
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 6], 1, Concat, [1]]
  - [-1, 1, C2f, [64]] # 12
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, C2f, [32]] # 15: staves
  - [-1, 1, Conv, [32, 3, 2]]
  - [[-1, 12], 1, Concat, [1]]
  - [-1, 1, C2f, [64]] # 18: small systems
  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 9], 1, Concat, [1]]
  - [-1, 1, C2f, [96]] # 21: systems as tall as the page
  - [[15, 18, 21], 1, Detect, [nc]]
