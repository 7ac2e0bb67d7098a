//go:build !(amd64 || arm64) || noasm

package kernels

const useVectors = false

// Without assembly, the twins stand in for it.
var (
	matMulVector     = matMulPortable
	gatherVector     = gatherPortable
	scatterVector    = scatterPortable
	transposeVector  = transposePortable
	softmaxVector    = softmaxPortable
	scaleRowsVector  = scaleRowsPortable
	sumSquaresVector = sumSquaresPortable
	expVector        = expPortable
	accumulateVector = accumulatePortable
	locateVector     = locatePortable
	philoxVector     = philoxPortable
	adamVector       = adamPortable
	logVector        = logPortable

	addEntropySlopesVector = addEntropySlopesPortable
)

// Saturate does nothing: without assembly there is no measure of the peak.
func Saturate(int) int { return 0 }
