int32 id
float64[3] point
float64 score
