{-# LANGUAGE NumericUnderscores #-}

-- | A program for the non-moving collector. Each of its three counted constructors is retained in
-- one way only: Kept by an array, OnStack by blocked threads, and InWeak by weak pointers.
--
-- It answers a line by running major collections until its input ends, while it replaces values,
-- threads and weak pointers of no counted constructor.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.StablePtr
import GHC.IOArray
import System.IO
import System.Mem
import System.Mem.Weak

-- | 40 bytes, which is no power of two.
data Kept = Kept !Int !Int !Int !Int

data Value = OnStack !Int | InWeak !Int | Transient !Int

keptCount, threadCount, weakCount :: Int
keptCount = 20_000
threadCount = 500
weakCount = 2_000

-- | Promotes eight times as many values as it keeps, so that their segments are sparse.
makeSparseArray :: IO (IOArray Int (Maybe Kept))
makeSparseArray = do
  let indices = [1 .. 8 * keptCount]
  array <- newIOArray (1, 8 * keptCount) Nothing
  forM_ indices $ \i -> writeIOArray array i . Just =<< evaluate (Kept i i i i)
  replicateM_ 2 performMajorGC
  forM_ indices $ \i -> when (i `mod` 8 /= 0) (writeIOArray array i Nothing)
  pure array

retainUntil :: MVar () -> IORef Value -> IO ()
retainUntil gate reference = readMVar gate >> readIORef reference >>= void . evaluate
{-# NOINLINE retainUntil #-}

startThread :: MVar () -> Value -> IO ()
startThread gate value = void . forkIO . retainUntil gate =<< newIORef =<< evaluate value

-- | Returns the key. Nothing refers to the weak pointer itself.
makeWeakKey :: Value -> IO (MVar ())
makeWeakKey value = do
  key <- newEmptyMVar
  reference <- newIORef =<< evaluate value
  key <$ mkWeakMVar key (retainUntil key reference)

collectForever :: IO ()
collectForever = forM_ [1 ..] $ \i -> do
  gate <- newEmptyMVar
  startThread gate (Transient i)
  values <- mapM (evaluate . Transient) [i .. i + 3_000]
  void . newIOArray (0, 1_000 :: Int) =<< mkWeakPtr values Nothing
  -- Marking and sweeping proceed during the delay, and the heap can be read then.
  replicateM_ 2 (performMajorGC >> threadDelay 2_000)
  mapM_ evaluate values
  putMVar gate ()

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  array <- makeSparseArray
  gate <- newEmptyMVar
  mapM_ (startThread gate . OnStack) [1 .. threadCount]
  keys <- mapM (makeWeakKey . InWeak) [1 .. weakCount]
  _ <- newStablePtr (array, gate, keys)
  replicateM_ 3 (performMajorGC >> yield)
  putStr . unlines $
    ["Kept " ++ show keptCount, "OnStack " ++ show threadCount, "InWeak " ++ show weakCount, "ready"]
  let serve = isEOF >>= flip unless (getLine >> forkIO collectForever >> putStrLn "started" >> serve)
  serve
