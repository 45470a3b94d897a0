int32 id
float64[2] point
float64 score
