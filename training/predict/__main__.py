from schemas.garbage import collect_rarely
from training.predict.command import main

if __name__ == "__main__":
    collect_rarely()
    main()
