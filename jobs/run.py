"""The file to give spark-submit: `spark-submit run.py JOB CONFIG`. See docs/cluster.md."""

from wmil_jobs.main import main

if __name__ == "__main__":
    main()
