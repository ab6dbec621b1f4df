-- | A program that divides its time between two parts in a known ratio, to check a profiler.
--
-- @Parts work N@ does N rounds and ends. @Parts MODE@ prints "ready" and works until it is killed;
-- each line of input is answered with the names of the parts.
--
-- The parts are exported so that they have symbols.
module Main (main, spin, churn, dive, descend, descend', collectRepeatedly, afterSleep, fill, wave, power) where

import Control.Concurrent (forkIO, forkOn, threadDelay)
import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM_, void)
import Data.Bits (shiftR, xor)
import Data.List (intercalate)
import Foreign (Ptr, allocaBytes)
import Foreign.C (CInt (..), CSize (..), CUInt (..))
import GHC.Clock (getMonotonicTimeNSec)
import System.Environment (getArgs)
import System.IO (BufferMode (LineBuffering), hSetBuffering, stdout)
import System.Mem (performMajorGC)

foreign import ccall safe "memset" memset :: Ptr () -> CInt -> CSize -> IO (Ptr ())

foreign import ccall safe "usleep" usleep :: CUInt -> IO CInt

-- | A loop that neither allocates nor touches the stack.
spin :: Int -> Int -> Int
spin 0 seed = seed
spin n seed = spin (n - 1) $! (seed * 6364136223846793005 + 1) `xor` (seed `shiftR` 29)
{-# NOINLINE spin #-}

-- | A loop that allocates, and keeps nothing.
churn :: Int -> Maybe Int -> Maybe Int
churn 0 box = box
churn n (Just seed) = churn (n - 1) $! (if seed == 0 then Nothing else Just $! seed * 31 `rem` 1000003)
churn n Nothing = churn (n - 1) (Just n)
{-# NOINLINE churn #-}

-- | Spins at the bottom of a stack of several chunks.
descend :: Int -> Int -> Int
descend 0 seed = spin 3000000 seed + 1
descend depth seed = descend' (depth - 1) seed `xor` depth
{-# NOINLINE descend #-}

descend' :: Int -> Int -> Int
descend' depth seed = descend depth seed * depth
{-# NOINLINE descend' #-}

dive :: Int -> Int
dive seed = descend 20000 seed + 1
{-# NOINLINE dive #-}

-- | Spends its time in an unsafe call, which leaves no frame on the stack.
wave :: Int -> Double -> Double
wave 0 x = x
wave n x = wave (n - 1) $! sin x + 1
{-# NOINLINE wave #-}

-- | Spends its time in GMP, whose C frames are very large.
power :: Int -> Int
power seed = fromInteger (toInteger (3 + seed `shiftR` 62) ^ (60000 :: Int) `mod` 1000) + 1
{-# NOINLINE power #-}

-- | Collects a heap that takes a while to copy.
collectRepeatedly :: [Int] -> IO ()
collectRepeatedly kept = performMajorGC >> void (evaluate (head kept))
{-# NOINLINE collectRepeatedly #-}

afterSleep :: Int -> Int -> Int
afterSleep n seed = spin n seed + 1
{-# NOINLINE afterSleep #-}

fill :: IO ()
fill = allocaBytes 100000 $ \buffer -> replicateM_ 60 (memset buffer 1 100000)
{-# NOINLINE fill #-}

type Part = (String, Int -> IO ())

parts :: String -> [Int] -> [Part]
parts "gc" kept = [spinning, ("[GC]", const (collectRepeatedly kept))]
parts "foreign" _ = [spinning, ("[foreign call]", const fill)]
parts "deep" _ = [("Main.dive", pure' . dive)]
parts "unsafe" _ = [("Main.wave", pure' . wave 10000 . fromIntegral), ("Main.power", pure' . power)]
parts "nap" _ = [("Main.afterSleep", \seed -> threadDelay 50000 >> pure' (afterSleep 15000000 seed))]
parts "idle" _ = [("idle", const (void (usleep 100000)))]
parts _ _ = [spinning, ("Main.churn", pure' . churn 12000 . Just)]

spinning :: Part
spinning = ("Main.spin", pure' . spin 100000)

pure' :: a -> IO ()
pure' = void . evaluate

-- | The first part runs for 30% of each period, and the last for the rest. The clock decides, so
-- the ratio is independent of the machine's speed and load. A period is much longer than one run of
-- a part, and is no multiple of a sampling interval or of the kernel's tick.
selectPart :: [Part] -> IO Part
selectPart candidates = do
  time <- getMonotonicTimeNSec
  pure (if time `mod` period < period * 3 `div` 10 then head candidates else last candidates)
  where
    period = 20370000

serve :: String -> IO ()
serve mode = do
  let kept = [1 .. if mode == "gc" then 10000 else 1]
      allParts = parts mode kept
      work candidates = forM_ [1 ..] $ \seed -> selectPart candidates >>= \(_, run) -> run seed
  pure' (sum kept)
  if mode == "parallel"
    then forM_ (zip [0 ..] allParts) $ \(capability, part) -> forkOn capability (work [part])
    else void (forkIO (work allParts))
  putStrLn "ready"
  getContents >>= mapM_ (const (putStrLn (intercalate "\t" (map fst allParts)))) . lines

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  case arguments of
    ["work", rounds] -> forM_ [1 .. read rounds] $ \seed -> forM_ (parts "" []) (($ seed) . snd)
    [mode] -> serve mode
    _ -> fail "usage: Parts work ROUNDS | plain | parallel | gc | foreign | unsafe | deep | nap | idle"
