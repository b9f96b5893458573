package export

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
)

// widestNumber is the length of -2.2250738585072014e-308.
const widestNumber = 24

// CODA fills a new folder with CODAindex.txt and a file CODAchainN.txt for each
// chain, as JAGS does. It returns the number of draws.
//
// A chain's file holds one variable after another, while batches hold all the
// variables. Lines of one width let each piece be written straight to its place.
func CODA(dir string, batches Batches) (int64, error) {
	var c codaWriter
	draws, err := drain(batches, func(header *batch) error { return c.begin(dir, header) }, c.write)
	if c.root != nil {
		err = closeFolder(c.root, err)
	}
	return draws, err
}

type codaWriter struct {
	root   *os.Root
	header *batch
	lines  []byte
}

func (c *codaWriter) begin(dir string, header *batch) (err error) {
	if c.root, err = emptyFolder(dir); err != nil {
		return err
	}
	c.header = header
	var index []byte
	for i, name := range header.GetNames() {
		index = fmt.Appendf(index, "%s %d %d\n", name, int64(i)*header.GetChainDraws()+1, int64(i+1)*header.GetChainDraws())
	}
	return c.root.WriteFile("CODAindex.txt", index, 0o644)
}

func (c *codaWriter) write(b *batch, before int64) (err error) {
	f, err := c.root.OpenFile(fmt.Sprintf("CODAchain%d.txt", b.GetChain()+1), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	iteration := func(draw int64) int64 { return c.header.GetFirstIteration() + draw*c.header.GetIterationStep() }
	digits := len(strconv.FormatInt(iteration(c.header.GetChainDraws()-1), 10))
	width := digits + widestNumber + 2
	c.lines = c.lines[:0]
	for d := range b.GetDraws() {
		c.lines = fmt.Appendf(c.lines, "%-*d\n", width-1, iteration(before+d))
	}
	blank, number := fmt.Sprintf("%*s", widestNumber, ""), make([]byte, 0, widestNumber)
	for i := 0; i < len(c.header.GetNames()) && err == nil; i++ {
		for d, v := range column(b, i) {
			field := c.lines[d*width+digits+1:][:widestNumber]
			number = appendNumber(number[:0], v)
			copy(field, blank)
			copy(field[widestNumber-len(number):], number)
		}
		_, err = f.WriteAt(c.lines, (int64(i)*c.header.GetChainDraws()+before)*int64(width))
	}
	return cmp.Or(err, f.Close())
}
