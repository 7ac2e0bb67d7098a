package kernels

import "math"

func matMulPortable(p *Product) {
	for r := range p.Rows {
		row := p.C[r*p.Cols:][:p.Cols]
		clear(row)
		copy(row, p.Bias)
		for k := range p.Depth {
			a := p.A[r*p.RowStride+k*p.DepthStride]
			if a != 0 {
				addScaled(row, a, p.B[k*p.Cols:])
			}
		}
		for c, value := range row {
			if (p.ReLU && value < 0) || (p.Gate != nil && p.Gate[r*p.Cols+c] <= 0) {
				row[c] = 0
			}
		}
	}
}

// addScaled adds a·x to y, whose length is a multiple of Lanes.
func addScaled(y []float32, a float32, x []float32) {
	for i := 0; i < len(y); i += Lanes {
		to := (*[Lanes]float32)(y[i:])
		from := (*[Lanes]float32)(x[i:])
		to[0] += a * from[0]
		to[1] += a * from[1]
		to[2] += a * from[2]
		to[3] += a * from[3]
		to[4] += a * from[4]
		to[5] += a * from[5]
		to[6] += a * from[6]
		to[7] += a * from[7]
	}
}

func gatherPortable(out []float32, x Sparse, weights []float32, cols int, relu bool) {
	for r := range x.Rows {
		row := out[r*cols:][:cols]
		clear(row)
		for _, i := range x.ones(r) {
			addScaled(row, 1, weights[int(i)*cols:])
		}
		for c, value := range row {
			if relu && value < 0 {
				row[c] = 0
			}
		}
	}
}

func scatterPortable(sums []float32, x Sparse, rows []float32, cols int) {
	for r := range x.Rows {
		for _, i := range x.ones(r) {
			addScaled(sums[int(i)*cols:][:cols], 1, rows[r*cols:])
		}
	}
}

func transposePortable(dst, src []float32, rows, cols int) {
	for r := range rows {
		for c, value := range src[r*cols:][:cols] {
			dst[c*rows+r] = value
		}
	}
}

func softmaxPortable(d *Distributions, scale float32) {
	words := Words(d.Cols)
	for r := range len(d.Legal) / words {
		legal := d.Legal[r*words:]
		logits := d.Logits[r*d.Cols:][:d.Cols]
		probs := d.Probs[r*d.Cols:][:d.Cols]
		top := float32(masked)
		var sum, mean float32
		for c := range logits {
			logits[c] *= scale
			if legal[c/64]>>(c%64)&1 == 0 {
				logits[c] = masked
			}
			top = max(top, logits[c])
		}
		for c := range logits {
			logits[c] -= top
			probs[c] = 0
			if logits[c] < negligible {
				continue
			}
			probs[c] = float32(math.Exp(float64(logits[c])))
			sum += probs[c]
			mean += probs[c] * logits[c]
		}
		for c := range probs {
			probs[c] /= sum
		}
		d.Sums[r] = sum
		d.Means[r] = mean / sum
	}
}

func scaleRowsPortable(dst, src, scales []float32, cols int) {
	for r, scale := range scales {
		for c, value := range src[r*cols:][:cols] {
			dst[r*cols+c] = scale * value
		}
	}
}

func addEntropySlopesPortable(dst []float32, d *Distributions, scales []float32) {
	for r, scale := range scales {
		row := dst[r*d.Cols:][:d.Cols]
		probs := d.Probs[r*d.Cols:][:d.Cols]
		for c, logit := range d.Logits[r*d.Cols:][:d.Cols] {
			row[c] += scale * (probs[c] * (d.Means[r] - logit)) // An illegal column's is 0 first.
		}
	}
}

func logPortable(dst, src []float32) {
	for i, value := range src {
		dst[i] = float32(math.Log(float64(value)))
	}
}

func sumSquaresPortable(x []float32) float64 {
	total := 0.0
	for _, value := range x {
		total += float64(value) * float64(value)
	}
	return total
}

func adamPortable(weights, gradient, first, second []float32, step *AdamStep) {
	for i := range weights {
		g := gradient[i] * step.GradientScale
		first[i] = step.Beta1*first[i] + step.Rest1*g
		second[i] = step.Beta2*second[i] + step.Rest2*g*g
		weights[i] -= step.Rate * first[i] / (float32(math.Sqrt(float64(second[i]*step.Unbias2))) + step.Epsilon)
	}
}

func expPortable(dst, src []float32) {
	for i, value := range src {
		dst[i] = float32(math.Exp(float64(min(value, overflowing))))
		if value < negligible {
			dst[i] = 0
		}
	}
}

func accumulatePortable(dst, src []float32, cols int) {
	for first := 0; first < len(src); first += cols {
		var total float32
		for c, value := range src[first:][:cols] {
			total += value
			dst[first+c] = total
		}
	}
}

func locatePortable(picks []Pick, odds *Odds) int {
	for i, pick := range picks {
		pick.Action = 0
		for _, value := range odds.Cumulative[(int(pick.Row)-odds.First)*odds.Cols:][:odds.Cols] {
			if value <= pick.Draw {
				pick.Action++
			}
		}
		if !odds.isPossible(pick) {
			return i
		}
		picks[i] = pick
	}
	return len(picks)
}

func philoxPortable(blocks [][4]uint32, key uint64) {
	for i := range blocks {
		block := &blocks[i]
		c0 := block[0]
		c1 := block[1]
		c2 := block[2]
		c3 := block[3]
		k0 := uint32(key)
		k1 := uint32(key >> 32)
		for range 10 {
			p := uint64(c0) * 0xD2511F53
			q := uint64(c2) * 0xCD9E8D57
			c0 = c1 ^ k0 ^ uint32(q>>32)
			c1 = uint32(q)
			c2 = c3 ^ k1 ^ uint32(p>>32)
			c3 = uint32(p)
			k0 += 0x9E3779B9
			k1 += 0xBB67AE85
		}
		block[0] = c0
		block[1] = c1
		block[2] = c2
		block[3] = c3
	}
}
