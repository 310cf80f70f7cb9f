from training.check.command import main
from training.engine.allocator import keep_freed_memory

keep_freed_memory()
main()
