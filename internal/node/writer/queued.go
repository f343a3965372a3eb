package writer

// Queued returns the bytes that wait for the writer.
func (p *Process) Queued() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.queued
}
